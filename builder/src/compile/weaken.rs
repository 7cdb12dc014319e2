//! Making every global symbol of an object weak. `objcopy --weaken` leaves out the undefined ones in
//! the binutils of older systems, such as Debian 11's.

use anyhow::{Context, Result};
use object::NativeEndian;
use object::elf::{FileHeader64, SHT_SYMTAB, STB_GLOBAL, STB_WEAK, Sym64};
use object::read::elf::{FileHeader, SectionHeader};
use std::fs;
use std::path::Path;

pub fn all_symbols(object: &Path) -> Result<()> {
    let mut bytes = fs::read(object)?;
    let sections = FileHeader64::parse(&*bytes)?.section_headers(NativeEndian, &*bytes)?;
    let table = sections.iter().find(|section| section.sh_type(NativeEndian) == SHT_SYMTAB);
    let (start, size) =
        table.and_then(|it| it.file_range(NativeEndian)).context("the shim has no symbols")?;
    let table = &mut bytes[start as usize..][..size as usize];
    let symbols = object::pod::slice_from_all_bytes_mut::<Sym64<NativeEndian>>(table);
    for symbol in symbols.ok().context("the shim's symbols are damaged")? {
        if symbol.st_bind() == STB_GLOBAL {
            symbol.set_st_info(STB_WEAK, symbol.st_type());
        }
    }
    Ok(fs::write(object, bytes)?)
}
