//! The Rust API on a real GPU, with a kernel of the user's own.

use std::ffi::CStr;

use cudarc::driver::{CudaContext, result};
use offmap::persistent::{input, output};
use offmap::*;

use crate::support::skipped;
use crate::{assert_empty, code};

/// Each block doubles the last element of its row. A row is `{ u32 *data; size_t len, reserved; }`.
const DOUBLE_LAST: &CStr = c"
.version 6.0
.target sm_50
.address_size 64
.visible .entry double_last(.param .u64 rows) {
    .reg .u32 %index, %value;
    .reg .u64 %row, %data, %len;
    ld.param.u64 %row, [rows];
    mov.u32 %index, %ctaid.x;
    mad.wide.u32 %row, %index, 24, %row;
    ld.u64 %data, [%row];
    ld.u64 %len, [%row+8];
    mad.lo.u64 %data, %len, 4, %data;
    ld.u32 %value, [%data+-4];
    add.u32 %value, %value, %value;
    st.u32 [%data+-4], %value;
    ret;
}";

fn gpu() -> Option<Device> {
    let unavailable = |error: &Error| {
        assert_eq!(error.code(), "device-unavailable");
        skipped("an NVIDIA GPU");
    };
    Device::cuda(0).inspect_err(unavailable).ok()
}

fn double_last(rows: DevicePtr<DevicePtr<u32>>) -> Result<()> {
    let context = CudaContext::new(0).unwrap();
    let mut address = rows.address().get();
    // SAFETY: the kernel takes one pointer, and has a block for each row.
    unsafe {
        let module = result::module::load_data(DOUBLE_LAST.as_ptr().cast()).unwrap();
        let kernel = result::module::get_function(module, c"double_last".into()).unwrap();
        let (grid, arguments) = ((rows.len() as u32, 1, 1), &mut [(&raw mut address).cast()]);
        result::launch_kernel(kernel, grid, (1, 1, 1), 0, result::stream::null(), arguments)
            .unwrap();
    }
    context.synchronize().unwrap();
    Ok(())
}

#[test]
fn a_kernel_follows_a_deep_copy() -> Result<()> {
    let Some(device) = gpu() else { return Ok(()) };
    let mut rows: Buffer<Buffer<u32>> = (0..1000).map(|last| (0..=last).collect()).collect();
    let lasts = |rows: &Buffer<Buffer<u32>>| -> Vec<u32> {
        rows.read().iter().map(|row| row.read()[row.len() - 1]).collect()
    };
    device.enter_data(copy_in(&rows).deep())?;
    device.host_data(use_device(&rows), double_last)?;
    device.update(to_host(&mut rows).deep())?;
    assert!(lasts(&rows).into_iter().eq((0..2000).step_by(2)));

    rows.write()[0] = Buffer::from([7, 7, 7]);
    device.update(to_device(&rows).deep())?;
    device.host_data(use_device(&rows), double_last)?;
    device.queue(1).exit_data(copy_out(&mut rows).deep())?;
    device.wait()?;
    assert_eq!(lasts(&rows)[..3], [14, 4, 8]);
    assert_empty(&device);
    Ok(())
}

#[test]
fn transfers_work_and_a_closure_is_refused() -> Result<()> {
    let Some(device) = gpu() else { return Ok(()) };
    let (x, y) = (Buffer::from([1, 2]), Buffer::from([0, 0]));
    assert_eq!(code(device.target(copy_in(&x), |_, _| ())), "unsupported");
    assert_eq!(code(device.queue(1).offload(input(&x), |_, _| ())), "unsupported");
    device.offload_transfer(input(&x).free_if(false))?;
    device.offload_transfer(output(&x).into(&y).alloc_if(false))?;
    assert_eq!(*y.read(), [1, 2]);
    assert_empty(&device);
    Ok(())
}
