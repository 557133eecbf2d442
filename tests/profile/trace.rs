//! `--trace`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::support::{Program, Run, Source};
use crate::{DEEP_COPY, build};

/// The events of a trace, which must be valid JSON whose slices nest on each track.
#[track_caller]
fn events(program: &Program, name: &str) -> Vec<Value> {
    let trace: Value = serde_json::from_str(&program.read(name)).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().clone();
    let nanoseconds = |value: &Value| (value.as_f64().unwrap() * 1e3).round() as i64;
    let mut tracks = BTreeMap::<_, Vec<_>>::new();
    for slice in events.iter().filter(|event| event["ph"] == "X") {
        let track = tracks.entry((slice["pid"].as_u64(), slice["tid"].as_u64())).or_default();
        track.push((nanoseconds(&slice["ts"]), -nanoseconds(&slice["dur"])));
    }
    for mut slices in tracks.into_values() {
        slices.sort_unstable();
        let mut ends = Vec::new();
        for (start, end) in slices.into_iter().map(|(start, minus)| (start, start - minus)) {
            ends.retain(|&outer| outer > start);
            assert!(ends.iter().all(|&outer| end <= outer), "slices overlap at {start} ns");
            ends.push(end);
        }
    }
    events
}

fn named<'a>(events: &'a [Value], name: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["name"] == name).collect()
}

/// The names of the process and the thread that show `event`.
fn track<'a>(events: &'a [Value], event: &Value) -> [&'a str; 2] {
    [("process_name", "pid"), ("thread_name", "tid")].map(|(record, id)| {
        let found = named(events, record).into_iter().find(|record| record[id] == event[id]);
        found.unwrap()["args"]["name"].as_str().unwrap()
    })
}

#[test]
fn threads_queues_and_devices_have_tracks() {
    let text = r"#include <omp.h>
#include <openacc.h>

static void work(int device) {
  double data[512] = {0};
  acc_set_device_num(device, acc_device_nvidia);
#pragma acc parallel loop copy(data) async(7)
  for (int i = 0; i < 512; i++) data[i] = i;
#pragma acc wait
}

int main(void) {
#pragma omp parallel num_threads(2)
  work(omp_get_thread_num());
}
";
    let program = Source::c(text).openacc().openmp().build();
    program.run(&["--devices", "2", "--trace", "t.json"]).prints_only("");
    let events = events(&program, "t.json");
    let tracks = |name| {
        named(&events, name).into_iter().map(|it| track(&events, it)).collect::<BTreeSet<_>>()
    };
    let queues = BTreeSet::from([["device 0", "queue 7"], ["device 1", "queue 7"]]);
    assert_eq!(tracks("region main.c:7"), queues);
    assert_eq!(tracks("to host data"), queues);
    let threads = tracks("compute main.c:7");
    assert!(threads.len() == 2 && threads.contains(&["main", "main thread"]), "{threads:?}");
    let upload = &named(&events, "to device data")[0]["args"];
    assert_eq!((&upload["source"], &upload["bytes"]), (&"main.c:7".into(), &4096.into()));
    let memory = named(&events, "device memory").into_iter().map(|it| it["args"]["bytes"].as_u64());
    assert_eq!(memory.flatten().collect::<BTreeSet<_>>(), BTreeSet::from([0, 4096]));
}

#[test]
fn it_is_valid_after_an_error_and_shows_it() {
    let program = build("main.c", DEEP_COPY);
    program
        .command(&["--trace", "t.json"])
        .args(["3", "fault"])
        .run()
        .fails_with("unattached-pointer");
    let events = events(&program, "t.json");
    assert_eq!(named(&events, "region main.c:11").len(), 1);
    assert_eq!(named(&events, "unattached-pointer").len(), 1);
}

#[test]
fn it_is_valid_after_a_kill() {
    let text = "#include <signal.h>
int main(void) {
  for (int i = 0; i < 3; i++) {
#pragma acc parallel
    ;
  }
  raise(SIGKILL);
}
";
    let program = build("main.c", text);
    program.run(&["--trace", "t.json"]).failure();
    assert_eq!(named(&events(&program, "t.json"), "region main.c:4").len(), 2);
}

#[test]
fn a_long_run_of_equal_events_is_merged_but_adds_up() {
    let program = build("main.c", DEEP_COPY);
    program.command(&["--trace", "t.json"]).arg("50000").run().prints_only("");
    let events = events(&program, "t.json");
    let uploads = named(&events, "to device rows[:].values");
    let sum = |key| uploads.iter().map(|it| it["args"][key].as_u64().unwrap_or(1)).sum::<u64>();
    assert_eq!((sum("count"), sum("bytes")), (50_000, 50_000 * 256));
    assert!(uploads.iter().any(|upload| upload["args"]["count"].is_u64()));
}

#[test]
fn processes_that_run_together_do_not_share_a_file() {
    let text = r#"#include <stdlib.h>
int main(int argc, char **argv) {
#pragma acc parallel
  ;
  return argc == 1 && system("./main child");
}
"#;
    let program = build("main.c", text);
    program.run(&["--trace", "t.json"]).prints_only("");
    let files = program.folder().read_dir().unwrap().map(|it| it.unwrap().file_name());
    let traces: Vec<_> = files.filter(|name| name.as_encoded_bytes().ends_with(b".json")).collect();
    assert_eq!(traces.len(), 2);
    for name in traces {
        assert_eq!(named(&events(&program, name.to_str().unwrap()), "region main.c:3").len(), 1);
    }
}

#[test]
fn a_disk_that_is_full_is_reported() {
    let program = build("main.c", DEEP_COPY);
    let outcome = program.command(&["--trace", "/dev/full"]).arg("3").run();
    outcome.failure().stderr_has("cannot write /dev/full");
}
