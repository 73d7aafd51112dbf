//! Links the binary at a fixed address. Every live thread has a keeper, which is this binary again, and relocating it
//! would give each a private copy of half a MiB. The heap, the stacks and the libraries are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
