fn main() -> std::io::Result<()> {
    // Otherwise Cargo rebuilds after any edit in the package, docs included.
    println!("cargo::rerun-if-changed=proto");
    tonic_prost_build::configure()
        .build_client(false)
        // Older releases of protoc, Debian's among them, need this for `optional`.
        .protoc_arg("--experimental_allow_proto3_optional")
        .compile_protos(
            &["proto/provider.proto", "proto/controller.proto"],
            &["proto"],
        )
}
