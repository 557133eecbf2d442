//! Where the data goes: the summary, the profile, the trace and the page.
