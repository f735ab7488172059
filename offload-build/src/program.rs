//! Building every image, and the Rust that embeds them.

use crate::compiler::CLANG_VARIABLE;
use crate::job::BuildLog;
use crate::{Compiler, Error, Target};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

/// A program: the same kernels for several kinds of device.
#[derive(Clone, Debug)]
#[must_use]
pub struct Build {
    name: String,
    compiler: Compiler,
    source: Option<PathBuf>,
    targets: Vec<Target>,
    glsl_sources: Vec<PathBuf>,
    images: Vec<(Target, PathBuf)>,
    out_dir: Option<PathBuf>,
}

impl Build {
    /// A program that `include_program!` knows by `name`: letters, digits, `-` and `_`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            compiler: Compiler::new(),
            source: None,
            targets: vec![Target::Host, Target::cuda(), Target::amd(), Target::LevelZero],
            glsl_sources: Vec::new(),
            images: Vec::new(),
            out_dir: None,
        }
    }

    /// The C source.
    pub fn source(self, path: impl Into<PathBuf>) -> Self {
        Self { source: Some(path.into()), ..self }
    }

    /// What the C source is compiled for, in place of the CPU, [`Target::cuda`], [`Target::amd`] and
    /// Level Zero.
    pub fn targets(self, targets: impl IntoIterator<Item = Target>) -> Self {
        Self { targets: targets.into_iter().collect(), ..self }
    }

    /// Adds the Vulkan twin of one kernel. The file is named after the kernel.
    pub fn glsl(mut self, path: impl Into<PathBuf>) -> Self {
        self.glsl_sources.push(path.into());
        self
    }

    /// Adds an image that is compiled already.
    pub fn image(mut self, target: Target, path: impl Into<PathBuf>) -> Self {
        self.images.push((target, path.into()));
        self
    }

    /// A compiler with flags of your own.
    pub fn compiler(self, compiler: Compiler) -> Self {
        Self { compiler, ..self }
    }

    /// Where the results go, in place of `OUT_DIR`.
    pub fn out_dir(self, path: impl Into<PathBuf>) -> Self {
        Self { out_dir: Some(path.into()), ..self }
    }

    /// Builds the program. It tells Cargo which files were read, and passes warnings on.
    pub fn compile(self) -> Result<(), Error> {
        let invalid = |why: &str| Error::Invalid(format!("the program {:?} {why}", self.name));
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
        if self.name.is_empty() || !self.name.chars().all(is_plain) {
            return Err(invalid("must be named with letters, digits, - and _"));
        }
        let folder = self.out_dir.clone().or_else(|| env::var_os("OUT_DIR").map(PathBuf::from));
        let folder =
            folder.ok_or_else(|| invalid("is built outside a build script; give it an out_dir"))?;
        let mut log = BuildLog::default();
        let images = self.all_images(&mut log);
        report(&log);
        let images = images?;
        if images.is_empty() {
            return Err(invalid("has no source and no image"));
        }
        let mut variants = String::new();
        for (number, (target, image)) in images.into_iter().enumerate() {
            let (file, (format, architectures)) =
                (format!("{}.{number}", self.name), target.description());
            fs::write(folder.join(&file), image).map_err(Error::on_file(folder.join(&file)))?;
            let image = format!("Image::Binary(include_bytes!({file:?}))");
            variants +=
                &format!("    Variant::new(ImageFormat::{format}, &{architectures:?}, {image}),\n");
        }
        let path = folder.join(format!("{}.rs", self.name));
        fs::write(&path, format!("[\n{variants}]\n")).map_err(Error::on_file(path))
    }

    fn all_images(&self, log: &mut BuildLog) -> Result<Vec<(&Target, Vec<u8>)>, Error> {
        let in_c = self
            .source
            .iter()
            .flat_map(|source| self.targets.iter().map(move |target| (target, source)));
        let mut images = Vec::new();
        for (target, source) in
            in_c.chain(self.glsl_sources.iter().map(|path| (&Target::Vulkan, path)))
        {
            log.files_read.push(source.display().to_string());
            images.push((target, self.compiler.compile_logged(source, target, log)?));
        }
        for (target, path) in &self.images {
            log.files_read.push(path.display().to_string());
            images.push((target, fs::read(path).map_err(Error::on_file(path))?));
        }
        Ok(images)
    }
}

fn report(log: &BuildLog) {
    println!("cargo::rerun-if-env-changed={CLANG_VARIABLE}");
    println!("cargo::rerun-if-env-changed={}", crate::libclc::VARIABLE);
    // A line break would start another instruction to Cargo.
    for file in BTreeSet::from_iter(&log.files_read).into_iter().filter(|file| !file.contains('\n'))
    {
        println!("cargo::rerun-if-changed={file}");
    }
    // Most targets give the same warnings, so each text is printed once.
    for line in BTreeSet::from_iter(&log.warnings).into_iter().flat_map(|text| text.lines()) {
        println!("cargo::warning={line}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_and_empty_programs_are_refused() {
        for name in ["", "../up", "a\"b", "fine"] {
            assert!(matches!(Build::new(name).out_dir(".").compile(), Err(Error::Invalid(_))));
        }
    }
}
