//! `offmap.h` against the library and the compilers.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::{Outcome, Run, command, library, repository, scratch};

fn exports(file: &Path) -> BTreeSet<String> {
    let mut nm = command("nm");
    let listing = nm.args(["--dynamic", "--defined-only", "--just-symbols"]).arg(file).run();
    listing.success().stdout.lines().map(String::from).collect()
}

#[test]
fn it_declares_exactly_the_functions_that_the_library_exports() {
    require!("nm");
    let header = fs::read_to_string(repository("include/offmap.h")).unwrap();
    let declarations = header.lines().filter(|line| {
        line.starts_with(char::is_alphabetic)
            && line.ends_with(");")
            && !line.starts_with("typedef")
    });
    let name = |line: &str| Some(line.split_once('(')?.0.rsplit(' ').next()?.to_owned());
    let mut exported = exports(library());
    exported.retain(|symbol| symbol.starts_with("offmap_"));
    assert_eq!(declarations.filter_map(name).collect::<BTreeSet<_>>(), exported);
}

#[test]
fn a_rust_program_exports_no_c_symbol() {
    require!("nm");
    let symbols = command("nm").arg(std::env::current_exe().unwrap()).run();
    for name in ["acc_copyin", "GOMP_target_ext", "offmap_offload", "free"] {
        symbols.success().expect(!symbols.stdout.contains(&format!(" T {name}\n")), name);
    }
}

fn compile(compiler: &str, language: [&str; 2], body: &str) -> Outcome {
    let folder = scratch();
    let text = format!(
        "#include <offmap.h>\nvoid f(float *p, const float *const c, float *__restrict r, float **rows, const size_t *lengths, int n) {{ float array[2] = {{0}}; {body} }}"
    );
    fs::write(folder.path().join("main"), text + "\n").unwrap();
    let mut compile = command(compiler);
    compile.current_dir(&folder).arg("-I").arg(repository("include")).args(language);
    compile.args(["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror", "main"]).run()
}

#[test]
fn every_macro_compiles_cleanly_as_c_and_cpp_and_an_array_is_no_pointer() {
    require!("gcc", "g++");
    let all = "OFFMAP_DECLARE(n);
        OFFMAP_OFFLOAD(0, OFFMAP_IN(c, OFFMAP_LENGTH(n), OFFMAP_INTO(p, 1), OFFMAP_ALLOC(0, n)),
            OFFMAP_OUT(r, OFFMAP_SECTION(1, n), OFFMAP_ALIGN(64)), OFFMAP_NOCOPY(rows[0]),
            OFFMAP_INOUT(rows, OFFMAP_ROWS(float, lengths), OFFMAP_ALLOC_IF(n), OFFMAP_FREE_IF(p)));
        OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN_VAR(n, OFFMAP_INTO_VAR(array)), OFFMAP_OUT_VAR(array),
            OFFMAP_INOUT_VAR(*p), OFFMAP_NOCOPY_VAR(n), OFFMAP_DEVICE(n), OFFMAP_SIGNAL(p), OFFMAP_WAIT(c));
        OFFMAP_ARG((void **)rows, 0, float[2])[1] = 0;";
    for (compiler, language) in [("gcc", ["-xc", "-std=c99"]), ("g++", ["-xc++", "-std=c++11"])] {
        compile(compiler, language, all).prints_only("");
        let array = format!("{all} OFFMAP_OFFLOAD_TRANSFER(OFFMAP_IN(array));");
        compile(compiler, language, &array).failure().stderr_has("OFFMAP_ELEMENT_");
    }
}
