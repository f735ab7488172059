//! The bookkeeping and file formats behind offload's memory reports, timelines and recordings.
//!
//! It is internal to `offload-rt` and `offloadctl`, which pin its version. The formats are promised,
//! and its items are not.
//!
//! - A [`Ledger`] holds one pool's history, and [`memory_page`] turns summaries of those into HTML.
//! - [`Sites`] captures the call stacks of allocations, frees and launches.
//! - [`Trace`] writes a timeline, and [`AllocationFile`] the CSV file of a pool's blocks.
//! - A [`Recording`] is one launch with all that replaying it needs.
//!
//! ```
//! use offload_diagnostics::{Axis, Ledger, memory_page};
//!
//! let mut ledger = Ledger::new();
//! ledger.map(0, 0x20_0000, 2 << 20);
//! ledger.issue(1, 0x20_0000, 1000, None);
//! ledger.set_label(0x20_0000, "weights");
//! assert_eq!(ledger.levels().live, 1000);
//!
//! let page = memory_page("training", Axis::Steps, &[ledger.summarise("my pool")]);
//! assert!(page.contains("weights"));
//! ```

mod allocations;
mod backing;
mod ledger;
mod levels;
mod output;
mod output_file;
mod page;
mod recording;
mod series;
mod site;
mod size;
mod summary;
mod trace;

pub use allocations::{AllocationFile, FINISHED, UNFINISHED};
pub use backing::{ExtentChange, Observed};
pub use ledger::{Ledger, Lifetime};
pub use levels::Levels;
pub use output::{with_suffix, write_atomically};
pub use output_file::OutputFile;
pub use page::{Axis, memory_page};
pub use recording::{Argument, Recording, RecordingError, Region};
pub use site::{Site, Sites};
pub use size::ByteSize;
pub use summary::{Leaks, Summary};
pub use trace::{Trace, Track};
