fn main() -> std::process::ExitCode {
    burnlatch::cli::main()
}
