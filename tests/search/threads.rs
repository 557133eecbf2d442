//! Many threads on one device.

use offmap::*;

use crate::support::{Run, Source};
use crate::{scaled, seed};

fn run_in_c(options: &[&str]) {
    let program = Source::file("tests/search/c/threads.c").openacc().openmp().linked().build();
    for round in 0..scaled(1) {
        let arguments = [seed() + round, 400].map(|number| number.to_string());
        let outcome = program.command(options).args(arguments).run();
        outcome.success().no_findings().stdout_is("0 blocks and 0 bytes are left\n");
    }
}

#[test]
fn c_threads_map_while_others_launch() {
    run_in_c(&[]);
}

/// An observer takes every construct off the path for hits.
#[test]
fn c_threads_may_be_profiled() {
    run_in_c(&["--profile", "--trace", "trace.json"]);
}

fn take_turns(device: &Device, thread: u32, table: &Buffer<u32>) -> Result<()> {
    let mut own = Buffer::from([0]);
    let queue = device.queue(thread / 2);
    for round in 0..scaled(100) {
        device.enter_data((copy_in(table), copy_in(&own)))?;
        if round % 2 == 0 {
            device.target((present(table), present_mut(&mut own)), |_, (a, b)| b[0] += a[1])?;
            device.exit_data(copy_out(&mut own))?;
        } else {
            queue.target(present_mut(&mut own), |_, own| own[0] += 2)?;
            queue.exit_data(copy_out(&mut own))?;
            queue.wait()?;
        }
        device.exit_data(delete(table))?;
        assert_eq!(own.to_vec(), [2 * (round + 1)]);
    }
    Ok(())
}

#[test]
fn rust_threads_share_data_and_queues() -> Result<()> {
    let (device, table) = (&Device::emulated()?, &Buffer::from([1, 2]));
    device.on_warning(|warning| panic!("{warning}"));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || take_turns(device, thread, table).unwrap());
        }
    });
    assert_eq!((device.listing().blocks.len(), device.memory_in_use()), (0, 0));
    Ok(())
}
