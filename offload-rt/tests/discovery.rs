//! Choosing a device, and the reasons for having none.

use offload_rt::hal::{self, Backend};
use offload_rt::{
    Context, DeviceClass, Error, ErrorKind, HostBackend, Options, Properties, Result, Unavailable,
};
use std::sync::Arc;

/// A back end whose devices, if it has any, are really the CPU.
struct FakeBackend {
    name: &'static str,
    found: Result<DeviceClass, Unavailable>,
    host: HostBackend,
}

// SAFETY: its device is the host back end's.
unsafe impl Backend for FakeBackend {
    fn name(&self) -> &str {
        self.name
    }

    fn discover(&self) -> Result<Vec<Properties>, Unavailable> {
        let mut devices = self.host.discover()?;
        devices[0].class = self.found.clone()?;
        Ok(devices)
    }

    unsafe fn open(&self, index: usize) -> Result<Arc<dyn hal::Device>> {
        match self.name {
            "busy" => Err(Error::new(ErrorKind::Driver, "open", "another process has it")),
            // SAFETY: the caller guarantees that the back end outlives the device.
            _ => unsafe { self.host.open(index) },
        }
    }
}

fn context(others: Vec<(&'static str, Result<DeviceClass, Unavailable>)>) -> Context {
    let others = others.into_iter().map(|(name, found)| FakeBackend {
        name,
        found,
        host: HostBackend::new(),
    });
    let options = others.fold(Options::new(), |options, other| options.backend(Arc::new(other)));
    Context::with_options(options.backend(Arc::new(HostBackend::new().with_devices(3))))
}

#[test]
fn each_missing_driver_gives_its_reason_and_the_cpu_still_works() -> Result<()> {
    let reasons = [
        ("missing", Unavailable::LibraryMissing("libmissing.so.1".into())),
        ("old", Unavailable::TooOld("no such symbol".into())),
        ("stub", Unavailable::NoDevices("a stub library".into())),
    ];
    let context = context(reasons.iter().map(|(name, why)| (*name, Err(why.clone()))).collect());
    for (report, (name, why)) in context.discover().into_iter().zip(&reasons) {
        assert_eq!((&*report.name, report.devices.err().as_ref()), (*name, Some(why)));
        assert_eq!(context.device(name).unwrap_err().cause(), Some(why));
    }
    assert_eq!(context.device("other").unwrap_err().cause(), Some(&Unavailable::NotCompiled));
    let queue = context.best_device()?.queue()?;
    assert_eq!(queue.download(&queue.upload(&[1, 2])?)?.wait()?, [1, 2]);
    Ok(())
}

#[test]
fn the_best_device_is_the_first_of_the_best_class_that_opens() -> Result<()> {
    let (emulated, busy) =
        (("soft", Ok(DeviceClass::Emulated)), ("busy", Ok(DeviceClass::DiscreteGpu)));
    assert_eq!(context(vec![emulated.clone(), busy.clone()]).best_device()?.to_string(), "host:0");
    let with_gpu = context(vec![emulated, busy, ("small", Ok(DeviceClass::IntegratedGpu))]);
    assert_eq!(with_gpu.best_device()?.to_string(), "small:0");
    Ok(())
}

#[test]
fn devices_are_told_apart_by_index() -> Result<()> {
    let context = context(Vec::new());
    assert_eq!(context.device("host")?, context.device("HOST:0")?);
    assert_ne!(context.device("host:2")?, context.device("host:0")?);
    let error = context.device("host:3").unwrap_err();
    assert_eq!(error.to_string(), "open failed: there is no host:3; the last is host:2");
    Ok(())
}

#[test]
fn a_back_end_serves_one_context() -> Result<()> {
    let options = Options::new().backend(Arc::new(HostBackend::new()));
    let device = Context::with_options(options.clone()).device("host")?;
    let error = Context::with_options(options).device("host").unwrap_err();
    assert!(error.to_string().contains("another context"), "{error}");
    device.queue().map(drop)
}
