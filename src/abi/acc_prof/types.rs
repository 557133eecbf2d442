//! The types of `acc_prof.h`, and the values that tools are given in them.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

/// OpenACC 2.6, whose layout GCC's header has.
const VERSION: c_int = 201711;
const UNKNOWN: c_int = -1;

pub(super) type Callback = unsafe extern "C" fn(*mut ProfInfo, *mut EventInfo, *mut ApiInfo);

/// `acc_event_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(super) enum Occasion {
    InitStart = 1,
    InitEnd,
    ShutdownStart,
    ShutdownEnd,
    RuntimeShutdown,
    Create,
    Delete,
    Alloc,
    Free,
    EnterStart,
    EnterEnd,
    ExitStart,
    ExitEnd,
    UpdateStart,
    UpdateEnd,
    ComputeStart,
    ComputeEnd,
    LaunchStart,
    LaunchEnd,
    UploadStart,
    UploadEnd,
    DownloadStart,
    DownloadEnd,
    WaitStart,
    WaitEnd,
}

/// An event that starts something, and the one that ends it.
#[derive(Clone, Copy)]
pub(super) struct Pair(pub Occasion, pub Occasion);

impl Pair {
    pub const INIT: Self = Self(Occasion::InitStart, Occasion::InitEnd);
    pub const SHUTDOWN: Self = Self(Occasion::ShutdownStart, Occasion::ShutdownEnd);
    pub const ENTER: Self = Self(Occasion::EnterStart, Occasion::EnterEnd);
    pub const EXIT: Self = Self(Occasion::ExitStart, Occasion::ExitEnd);
    pub const UPDATE: Self = Self(Occasion::UpdateStart, Occasion::UpdateEnd);
    pub const COMPUTE: Self = Self(Occasion::ComputeStart, Occasion::ComputeEnd);
    pub const LAUNCH: Self = Self(Occasion::LaunchStart, Occasion::LaunchEnd);
    pub const UPLOAD: Self = Self(Occasion::UploadStart, Occasion::UploadEnd);
    pub const DOWNLOAD: Self = Self(Occasion::DownloadStart, Occasion::DownloadEnd);
    pub const WAIT: Self = Self(Occasion::WaitStart, Occasion::WaitEnd);
}

/// The part of `acc_construct_t` that can reach a runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(super) enum Parent {
    Parallel = 0,
    Kernels = 1,
    Data = 3,
    EnterData = 4,
    ExitData = 5,
    HostData = 6,
    Declare = 8,
    Update = 12,
    Wait = 14,
    RuntimeApi = 15,
    Serial = 16,
}

/// What is known of a construct's place in the source.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub parent: Parent,
    pub file: Option<&'static CStr>,
    pub function: Option<&'static CStr>,
    pub line: Option<u32>,
    pub end_line: Option<u32>,
}

/// What the events of one construct have in common.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// An `acc_device_t`.
    pub device_type: c_int,
    pub device_number: usize,
    /// An `acc_device_api`.
    pub api: c_int,
    /// The argument of an `async` clause.
    pub queue: c_int,
    pub place: Place,
}

/// What one event adds. Those with data or a launch always count as implicit.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    Explicit,
    Implicit,
    Data { name: Option<&'static CStr>, bytes: usize, host: usize, device: usize },
    Launch { name: &'static CStr, shape: [usize; 3] },
}

#[repr(C)]
pub(super) struct ProfInfo {
    event_type: Occasion,
    valid_bytes: c_int,
    version: c_int,
    device_type: c_int,
    device_number: c_int,
    thread_id: c_int,
    queue: isize,
    async_queue: isize,
    src_file: *const c_char,
    func_name: *const c_char,
    line_no: c_int,
    end_line_no: c_int,
    func_line_no: c_int,
    func_end_line_no: c_int,
}

/// The union's three members share their first five fields. The last four are those of a data
/// event or of a launch.
#[repr(C)]
pub(super) struct EventInfo {
    event_type: Occasion,
    valid_bytes: c_int,
    parent_construct: Parent,
    implicit: c_int,
    pub tool_info: *mut c_void,
    name: *const c_char,
    words: [usize; 3],
}

#[repr(C)]
pub(super) struct ApiInfo {
    device_api: c_int,
    valid_bytes: c_int,
    device_type: c_int,
    vendor: c_int,
    handles: [*mut c_void; 3],
}

impl ProfInfo {
    pub fn new(event_type: Occasion, setting: &Setting) -> Self {
        let line = |line: Option<u32>| line.map_or(UNKNOWN, u32::cast_signed);
        Self {
            event_type,
            valid_bytes: size_of::<Self>() as c_int,
            version: VERSION,
            device_type: setting.device_type,
            device_number: setting.device_number as c_int,
            thread_id: UNKNOWN,
            queue: setting.queue as isize,
            async_queue: setting.queue as isize,
            src_file: pointer(setting.place.file),
            func_name: pointer(setting.place.function),
            line_no: line(setting.place.line),
            end_line_no: line(setting.place.end_line),
            func_line_no: UNKNOWN,
            func_end_line_no: UNKNOWN,
        }
    }
}

impl EventInfo {
    pub fn new(
        event_type: Occasion,
        parent: Parent,
        detail: Detail,
        tool_info: *mut c_void,
    ) -> Self {
        let (valid_bytes, name, words) = match detail {
            Detail::Explicit | Detail::Implicit => (std::mem::offset_of!(Self, name), None, [0; 3]),
            Detail::Data { name, bytes, host, device } => {
                (size_of::<Self>(), name, [bytes, host, device])
            }
            Detail::Launch { name, shape } => (size_of::<Self>(), Some(name), shape),
        };
        Self {
            event_type,
            valid_bytes: valid_bytes as c_int,
            parent_construct: parent,
            implicit: c_int::from(!matches!(detail, Detail::Explicit)),
            tool_info,
            name: pointer(name),
            words,
        }
    }
}

impl ApiInfo {
    pub fn new(setting: &Setting) -> Self {
        Self {
            device_api: setting.api,
            valid_bytes: size_of::<Self>() as c_int,
            device_type: setting.device_type,
            vendor: UNKNOWN,
            handles: [null_mut(); 3],
        }
    }
}

fn pointer(text: Option<&'static CStr>) -> *const c_char {
    text.map_or(null(), CStr::as_ptr)
}
