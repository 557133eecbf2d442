//! Which variables are in scope at an instruction, and which are global.

use gimli::constants as dw;

use super::{DebugInfo, Die, Shape};
use crate::source::frame::{FORTRAN_MAIN, source_name};
use crate::source::text::Language;

#[derive(Clone)]
pub(in crate::source) struct Variable {
    pub name: &'static str,
    pub language: Language,
    pub ty: Die,
    pub(super) die: Die,
}

impl Variable {
    fn new(die: Die) -> Option<Self> {
        if !matches!(die.tag(), dw::DW_TAG_variable | dw::DW_TAG_formal_parameter)
            || die.entry.has_attr(dw::DW_AT_declaration)
        {
            return None;
        }
        // The compiler's own variables have names such as `b.0` and `__vtab`.
        let name = die.name().filter(|name| !name.contains('.') && !name.starts_with("__"))?;
        // Rust's buffers are all behind the private fields of library types.
        let language = Some(die.language()).filter(|&language| language != Language::Rust)?;
        Some(Self { name, language, ty: die.type_die()?, die })
    }
}

/// A function, inlined or not, as it is at one instruction.
pub(in crate::source) struct Function {
    pub name: Option<String>,
    /// Those of inner blocks come last.
    pub variables: Vec<Variable>,
}

impl DebugInfo {
    /// The function whose code holds `instruction`.
    pub(super) fn subprogram(&'static self, instruction: usize) -> Option<Die> {
        find_subprogram(&self.unit_at(instruction)?, instruction)
    }

    /// The name of the Fortran program, if the unit at `instruction` holds it.
    pub fn main_program(&'static self, instruction: usize) -> Option<&'static str> {
        let mut units = self.unit_at(instruction)?.children();
        let program = units.find(|child| child.entry.has_attr(dw::DW_AT_main_subprogram))?;
        program.name().filter(|&name| name != FORTRAN_MAIN)
    }

    /// Whether the function at `instruction` itself holds the data of its variable `name`.
    pub fn is_local(&'static self, instruction: usize, name: &str) -> bool {
        let functions = self.subprogram(instruction).map(|code| functions_at(&code, instruction));
        let innermost = functions.into_iter().flatten().next();
        innermost.into_iter().flat_map(|function| function.variables).any(|variable| {
            variable.name.eq_ignore_ascii_case(name)
                && variable.die.tag() == dw::DW_TAG_variable
                && matches!(variable.ty.shape(), Shape::Plain | Shape::Struct(_) | Shape::Array)
        })
    }

    /// The variables at file, namespace or module scope.
    pub fn globals(&'static self) -> &'static [Variable] {
        self.globals.get_or_init(|| {
            let mut globals = Vec::new();
            for unit in (0..self.units.len()).filter_map(|index| self.root(index)) {
                collect_globals(&unit, &mut globals);
            }
            globals
        })
    }
}

/// Regions and contained procedures are described inside the function that holds their source.
fn find_subprogram(scope: &Die, instruction: usize) -> Option<Die> {
    scope.children().find_map(|child| match child.tag() {
        dw::DW_TAG_subprogram if child.covers(instruction) => Some(child),
        dw::DW_TAG_subprogram
        | dw::DW_TAG_lexical_block
        | dw::DW_TAG_inlined_subroutine
        | dw::DW_TAG_module
        | dw::DW_TAG_namespace => find_subprogram(&child, instruction),
        // A lambda's code is described inside its closure's type.
        dw::DW_TAG_structure_type | dw::DW_TAG_class_type
            if matches!(scope.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_lexical_block) =>
        {
            find_subprogram(&child, instruction)
        }
        _ => None,
    })
}

fn collect_globals(scope: &Die, globals: &mut Vec<Variable>) {
    for child in scope.children() {
        match child.tag() {
            dw::DW_TAG_module | dw::DW_TAG_namespace | dw::DW_TAG_common_block => {
                collect_globals(&child, globals);
            }
            _ if child.entry.has_attr(dw::DW_AT_location) => globals.extend(Variable::new(child)),
            _ => {}
        }
    }
}

/// `subprogram` and the calls that are inlined into it at `instruction`, innermost first.
pub(super) fn functions_at(subprogram: &Die, instruction: usize) -> Vec<Function> {
    let name = subprogram.name().map(|name| source_name(&name.replace(FORTRAN_MAIN, "main")));
    let mut function = Function { name, variables: Vec::new() };
    let mut functions = Vec::new();
    let mut blocks = vec![subprogram.clone()];
    while let Some(block) = blocks.pop() {
        // The statics of an inlined or cloned function are described only with its original.
        let origin = block.entry.attr_value(dw::DW_AT_abstract_origin);
        if let Some(origin) = origin.and_then(|origin| block.follow(origin)) {
            function.variables.extend(origin.children().filter_map(Variable::new));
            blocks.extend(origin.children().filter(|it| it.tag() == dw::DW_TAG_common_block));
        }
        for child in block.children() {
            match child.tag() {
                dw::DW_TAG_common_block => blocks.push(child),
                dw::DW_TAG_lexical_block if child.covers(instruction) => blocks.push(child),
                dw::DW_TAG_inlined_subroutine if child.covers(instruction) => {
                    functions = functions_at(&child, instruction);
                }
                _ => function.variables.extend(Variable::new(child)),
            }
        }
    }
    functions.push(function);
    functions
}

/// The description of the call inside `scope` that returns to `return_address`.
pub(super) fn call_site(scope: &Die, return_address: usize) -> Option<Die> {
    let wanted = scope.debug.file_address(return_address);
    scope.children().find_map(|child| match child.tag() {
        dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site => {
            let attributes = [dw::DW_AT_call_return_pc, dw::DW_AT_low_pc];
            let address = attributes.into_iter().find_map(|name| child.entry.attr_value(name))?;
            (child.unit().attr_address(address).ok()? == Some(wanted)).then_some(child)
        }
        dw::DW_TAG_lexical_block | dw::DW_TAG_inlined_subroutine => {
            call_site(&child, return_address)
        }
        _ => None,
    })
}
