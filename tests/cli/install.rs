//! `scripts/install`, and what can be built from the prefix alone.

use crate::support::{OFFMAP, Run, command, repository, scratch_with};

const CLIENT: &str = r#"
#include <offmap.h>
#include <openacc.h>
#include <stdio.h>
int main(void) {
    int x = 1;
    acc_copyin(&x, sizeof x);
    x = 2;
    acc_copyout(&x, sizeof x);
    printf("%d\n", x);
}"#;

#[test]
fn a_moved_prefix_serves_the_command_and_a_c_program() {
    require!("pkg-config");
    let folder = scratch_with(&[("client.c", CLIENT)]);
    let mut install = command(repository("scripts/install"));
    install.arg("first").env("OFFMAP", OFFMAP).current_dir(&folder).run().success();
    let prefix = folder.path().join("moved");
    std::fs::rename(folder.path().join("first"), &prefix).unwrap();

    let script = "gcc client.c $(pkg-config --cflags --libs offmap) && ./a.out";
    let mut client = command("sh");
    client.args(["-c", script]).env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig"));
    client.current_dir(&folder).run().prints_only("1\n");

    let example = prefix.join("share/doc/offmap/examples/heat.c");
    command(prefix.join("bin/offmap")).arg("run").arg(example).run().success().stdout_has("1000");
    assert!(prefix.join("share/bash-completion/completions/offmap").is_file());
}
