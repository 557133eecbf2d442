//! A region, and the functions that it calls, see one copy of a global.

use offmap::persistent::inout;
use offmap::{Device, Global, Region, Result};

static COUNTER: Global<i32> = Global::new(0);

fn increment(region: &Region) {
    *region.global_mut(&COUNTER) += 1;
}

fn main() -> Result<()> {
    let device = Device::emulated()?;

    device.offload(inout(&COUNTER), |region, _| increment(region))?;
    assert_eq!(COUNTER.get(), 1);

    COUNTER.set(0);
    device.offload(inout(&COUNTER), |region, _| (0..10).for_each(|_| increment(region)))?;
    assert_eq!(COUNTER.get(), 10);

    println!("the counter is {}", COUNTER.get());
    Ok(())
}
