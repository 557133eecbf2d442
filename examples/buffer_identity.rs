//! A buffer is known by the address pointed to, never by the pointer variable.

use offmap::persistent::{input, output};
use offmap::{Buffer, Device, Result};

fn main() -> Result<()> {
    let device = Device::emulated()?;
    let array = Buffer::from(vec![0_u8; 12]);
    let slices = || (0..4).map(|index| array.slice(3 * index..3 * index + 3));

    let mut addresses = Vec::new();
    for p in slices() {
        addresses.push(device.offload(input(&p).free_if(false), |_, p| p.address())?);
    }
    for (index, p) in slices().enumerate() {
        let address = device.offload(output(&p).alloc_if(false), |region, p| {
            region.write(p).fill(index as u8);
            p.address()
        })?;
        println!("slice {index} is at {address} again");
        assert_eq!(address, addresses[index]);
    }
    assert_eq!(*array.read(), [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3]);
    Ok(())
}
