//! The Rust API on a GPU.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::ptr::null_mut;

use cudarc::driver::sys;
use offmap::{Buffer, Device, ErrorKind, copy, copy_in, copy_out};

/// Doubles `rows[block][thread]`, where a row is a `DevicePtr<u32>`.
const DOUBLE_ROWS: &CStr = c"
    .version 6.0
    .target sm_30
    .address_size 64
    .visible .entry double_rows(.param .u64 rows) {
        .reg .u64 %at;
        .reg .u32 %index, %value;
        ld.param.u64 %at, [rows];
        mov.u32 %index, %ctaid.x;
        mad.wide.u32 %at, %index, 24, %at;
        ld.global.u64 %at, [%at];
        mov.u32 %index, %tid.x;
        mad.wide.u32 %at, %index, 4, %at;
        ld.global.u32 %value, [%at];
        add.u32 %value, %value, %value;
        st.global.u32 [%at], %value;
        ret;
    }";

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

fn rows(factor: u32) -> Vec<Vec<u32>> {
    (0..500).map(|row| (row..row + 8).map(|value| factor * value).collect()).collect()
}

fn buffers(rows: Vec<Vec<u32>>) -> Buffer<Buffer<u32>> {
    rows.into_iter().map(Buffer::from).collect()
}

fn contents(buffers: &Buffer<Buffer<u32>>) -> Vec<Vec<u32>> {
    buffers.read().iter().map(Buffer::to_vec).collect()
}

#[test]
fn a_closure_is_refused() {
    let mut values = vec![1];
    let error = any_gpu().target(copy(&mut values), |_, values| values[0] = 2).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Unsupported { .. }), "{error}");
    assert_eq!(values, [1]);
}

#[test]
fn a_deep_copy_comes_back() {
    let (device, mut matrix) = (any_gpu(), buffers(rows(1)));
    device.enter_data(copy_in(&matrix).deep()).unwrap();
    matrix.read().iter().for_each(|row| row.write().fill(0));
    device.exit_data(copy_out(&mut matrix).deep()).unwrap();
    assert_eq!(contents(&matrix), rows(1));
}

#[test]
fn a_kernel_of_the_users_follows_a_deep_copy() {
    require_gpu!();
    let (device, mut matrix) = (any_gpu(), buffers(rows(1)));
    device.enter_data(copy_in(&matrix).deep()).unwrap();
    let mut address = device.device_address(&matrix).unwrap().unwrap().address().get();
    let (mut module, mut kernel) = (null_mut(), null_mut());
    let parameters = &mut (&raw mut address).cast();
    // SAFETY: the device has left its context current, and the launch has the matrix's shape.
    unsafe {
        sys::cuModuleLoadData(&mut module, DOUBLE_ROWS.as_ptr().cast()).result().unwrap();
        sys::cuModuleGetFunction(&mut kernel, module, c"double_rows".as_ptr()).result().unwrap();
        let launch =
            sys::cuLaunchKernel(kernel, 500, 1, 1, 8, 1, 1, 0, null_mut(), parameters, null_mut());
        launch.result().unwrap();
    }
    device.exit_data(copy_out(&mut matrix).deep()).unwrap();
    assert_eq!(contents(&matrix), rows(2));
}
