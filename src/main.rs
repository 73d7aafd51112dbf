fn main() -> std::process::ExitCode {
    threadkeeper::main()
}
