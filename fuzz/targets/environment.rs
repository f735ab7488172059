#![no_main]

#[path = "../../offload-cli/src/byte_size.rs"]
mod byte_size;
#[path = "../../capi/omptarget/src/settings.rs"]
mod openmp_settings;
#[path = "../../capi/omptarget/src/report.rs"]
mod report;
#[path = "../../offload-rt/src/raw/selector.rs"]
mod selector;
#[path = "../../offload-rt/src/settings.rs"]
mod settings;

libfuzzer_sys::fuzz_target!(|value: &str| {
    let are_accepted = [
        selector::Selector::parse(value).is_ok(),
        settings::parse_switch(value).is_some(),
        settings::parse_range(value).is_some(),
        settings::parse_time(value).is_some(),
        openmp_settings::parse(value).is_some(),
    ];
    assert!(value.len() <= settings::MAX_VALUE_BYTES || !are_accepted.contains(&true));
    let _ = byte_size::parse(value);
});
