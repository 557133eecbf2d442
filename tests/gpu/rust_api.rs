//! The Rust API on a GPU.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;

use cudarc::driver::{CudaContext, result};
use offmap::persistent::{input, output};
use offmap::*;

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

/// The machine's GPU, or else the mock.
fn any_gpu() -> Device {
    if !crate::has_gpu() {
        let path = crate::mocked::mock_folder().join("libcuda.so.1").into_os_string();
        let path = CString::new(path.into_vec()).unwrap();
        // SAFETY: the mock has no constructors.
        assert!(!unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) }.is_null());
    }
    Device::cuda(0).unwrap()
}

/// Rows of every length up to 1000, each ending in its own index.
fn triangle() -> Buffer<Buffer<u32>> {
    (0..1000).map(|last| (0..=last).collect()).collect()
}

fn lasts(rows: &Buffer<Buffer<u32>>) -> Vec<u32> {
    rows.read().iter().map(|row| row.read()[row.len() - 1]).collect()
}

#[test]
fn a_closure_is_refused() {
    let (device, mut values) = (any_gpu(), vec![1]);
    let now = device.target(copy(&mut values), |_, values| values[0] = 2);
    let queued = device.queue(1).offload(input(&Buffer::from([1])), |_, _| ());
    for error in [now.unwrap_err(), queued.unwrap_err()] {
        assert!(matches!(error.kind(), ErrorKind::Unsupported { .. }), "{error}");
    }
    assert_eq!(values, [1]);
    assert_eq!(device.memory_in_use(), 0);
}

#[test]
fn a_persistent_buffer_comes_back() -> Result<()> {
    let (device, x, y) = (any_gpu(), Buffer::from([1, 2]), Buffer::from([0, 0]));
    device.offload_transfer(input(&x).free_if(false))?;
    device.offload_transfer(output(&x).into(&y).alloc_if(false))?;
    assert_eq!(*y.read(), [1, 2]);
    assert_eq!(device.memory_in_use(), 0);
    Ok(())
}

#[test]
fn a_deep_copy_comes_back() -> Result<()> {
    let (device, mut rows) = (any_gpu(), triangle());
    device.enter_data(copy_in(&rows).deep())?;
    rows.read().iter().for_each(|row| row.write().fill(0));
    device.exit_data(copy_out(&mut rows).deep())?;
    assert!(lasts(&rows).into_iter().eq(0..1000));
    Ok(())
}

#[test]
fn a_kernel_of_the_users_follows_a_deep_copy() {
    require_gpu!();
    let (device, mut rows) = (any_gpu(), triangle());
    device.enter_data(copy_in(&rows).deep()).unwrap();
    device.host_data(use_device(&rows), double_last).unwrap();
    device.update(to_host(&mut rows).deep()).unwrap();
    assert!(lasts(&rows).into_iter().eq((0..2000).step_by(2)));

    rows.write()[0] = Buffer::from([7, 7, 7]);
    device.update(to_device(&rows).deep()).unwrap();
    device.host_data(use_device(&rows), double_last).unwrap();
    device.queue(1).exit_data(copy_out(&mut rows).deep()).unwrap();
    device.wait().unwrap();
    assert_eq!(lasts(&rows)[..3], [14, 4, 8]);
    assert_eq!(device.memory_in_use(), 0);
}
