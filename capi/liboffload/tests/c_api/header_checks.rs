//! C that compiles only if the library's numbers and layouts are those of LLVM's header.

#[path = "../../src/abi.rs"]
#[allow(dead_code, reason = "only the layouts are read")]
mod abi;

use abi::{CodeLocation, LaunchSize, Report};

fn require(expression: &str, value: usize) -> String {
    format!("_Static_assert({expression} == {value}, \"{expression}\");\n")
}

macro_rules! layout {
    ($ours:ty = $theirs:literal { $($field:ident = $member:literal),* }) => {
        require(concat!("sizeof(", $theirs, ")"), size_of::<$ours>())
            $(+ &require(concat!("offsetof(", $theirs, ", ", $member, ")"), std::mem::offset_of!($ours, $field)))*
    };
}

pub fn as_c() -> String {
    let mut code = String::from("#include <stdbool.h>\n#include <offload/OffloadAPI.h>\n");
    for (prefix, name, value) in abi::CONSTANTS {
        code += &require(&format!("{prefix}{name}"), *value as usize);
    }
    code += &require("sizeof(ol_errc_t)", size_of::<u32>());
    code += &require("sizeof(ol_dimensions_t)", size_of::<[u32; 3]>());
    code += &layout!(Report = "ol_error_struct_t" { code = "Code", details = "Details" });
    code += &layout!(CodeLocation = "ol_code_location_t" {
        function = "FunctionName", file = "SourceFile", line = "LineNumber", column = "ColumnNumber"
    });
    code += &layout!(LaunchSize = "ol_kernel_launch_size_args_t" {
        dimensions = "Dimensions", groups = "NumGroups", group_size = "GroupSize",
        group_memory = "DynSharedMemory"
    });
    code
}
