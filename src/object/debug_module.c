#include "object/debug_module.h"

#include <unistd.h>
#include <zstd.h>

#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

/* Kept out of the environment, or else libdw may download debug files while a program waits. */
static char *servers;

struct debug_module debug_module_open(const struct binary *binary)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = dwfl_standard_find_debuginfo,
		.section_address = dwfl_offline_section_address,
	};
	const char *given = getenv(SERVERS_VARIABLE);
	if (given && !servers)
		servers = xstrdup(given);
	unsetenv(SERVERS_VARIABLE);
	struct debug_module opened = { .dwfl = dwfl_begin(&callbacks) };
	int fd = dup(binary->file.fd);
	opened.module = dwfl_report_elf(opened.dwfl, binary->path, binary->path, fd, 0, true);
	dwfl_report_end(opened.dwfl, NULL, NULL);
	if (!opened.module)
		close(fd);
	else if (!dwfl_module_getelf(opened.module, &opened.bias))
		opened.module = NULL;
	return opened;
}

void debug_module_fetch_symbols(struct debug_module *opened)
{
	if (!servers)
		return;
	setenv(SERVERS_VARIABLE, servers, true);
	dwfl_module_getsymtab(opened->module);
	unsetenv(SERVERS_VARIABLE);
}

/* libelf cannot unpack what -gz=zstd makes before version 0.189, or if it was built without zstd.
 */
static void unpack_section(Elf *elf, Elf_Scn *section, string_vec *unpacked)
{
	enum { COMPRESSED_BY_ZSTD = 2, PLAUSIBLE_RATIO = 1000 };
	GElf_Shdr header;
	GElf_Chdr packing;
	size_t skip = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &packing) ||
	    packing.ch_type != COMPRESSED_BY_ZSTD ||
	    packing.ch_size / PLAUSIBLE_RATIO > header.sh_size || elf_compress(section, 0, 0) > 0)
		return;
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	size_t size = (size_t)packing.ch_size;
	char *bytes = raw && data && raw->d_size > skip ? malloc(size) : NULL;
	if (!bytes)
		return;
	vec_push(unpacked, bytes);
	if (ZSTD_decompress(bytes, size, (char *)raw->d_buf + skip, raw->d_size - skip) != size)
		return;
	data->d_buf = bytes;
	data->d_type = ELF_T_BYTE;
	header.sh_size = data->d_size = size;
	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, &header);
}

static void unpack_sections(Elf *elf, string_vec *unpacked)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		unpack_section(elf, section, unpacked);
}

Dwarf *debug_module_dwarf(struct debug_module *module, uint64_t *bias)
{
	const char *path = NULL;
	struct error ignored;
	unpack_sections(dwfl_module_getelf(module->module, bias), &module->unpacked);
	Dwarf *dwarf = dwfl_module_getdwarf(module->module, bias);
	/* libdw finds a separate debug file and reads it in one step, so that is opened again. */
	dwfl_module_info(module->module, NULL, NULL, NULL, NULL, NULL, NULL, &path);
	if (module->unpacked.count || !path || !binary_open(path, &module->debug_file, &ignored))
		return dwarf;
	unpack_sections(module->debug_file.elf, &module->unpacked);
	if (module->unpacked.count)
		dwarf = module->unpacked_dwarf =
			dwarf_begin_elf(module->debug_file.elf, DWARF_C_READ, NULL);
	return dwarf;
}

void debug_module_close(struct debug_module *module)
{
	dwarf_end(module->unpacked_dwarf);
	if (module->debug_file.elf)
		binary_close(&module->debug_file);
	dwfl_end(module->dwfl);
	strings_free(&module->unpacked);
}
