pub(super) const DRIVER: super::Driver = super::Driver {
    protocol: |_, _| unimplemented!(),
    prepare: |_| unimplemented!(),
    handoff: |_| None,
    enforces: super::Enforcement { read_only: false, tools: false, skills: false },
};
