/* What the file of a program says about whether libfluoro.so can be preloaded into it. The recorder
 * asks before it starts the program, and the runtime before the program starts another. This reads
 * ELF files of any word size and byte order, and calls nothing. */
#pragma once

#include <elf.h>

#include "format/arena.h"

/* Marks a program that is linked with libfluoro.a. */
#define RUNTIME_SECTION ".fluoro_runtime"
/* Holds that library's code, on the CPUs where functions without sleds can be patched. */
#define RUNTIME_CODE_SECTION ".fluoro_text"

struct executable {
	bool is_foreign;        /* of another CPU, word size or byte order than this process */
	bool has_loader;        /* it names a dynamic loader */
	bool is_loader;         /* it is one, run as a program */
	bool has_sleds;         /* in its own code */
	bool has_runtime;       /* libfluoro.a */
	bool has_other_runtime; /* of a version that cannot work with this one */
	bool has_asan_defaults; /* it has AddressSanitizer defaults that hide libfluoro.so's */
};

struct executable_bytes {
	const uint8_t *bytes;
	uint64_t size;
};

/* Zero outside the file. */
static inline uint64_t executable_number(struct executable_bytes file, uint64_t at, size_t width)
{
	uint64_t value = 0;
	for (size_t i = 0; at < file.size && width <= file.size - at && i < width; i++)
		value = value << 8 |
			file.bytes[at + (file.bytes[EI_DATA] == ELFDATA2MSB ? i : width - 1 - i)];
	return value;
}

#define ELF_FIELD_AS(type, file, at, field)                                                        \
	executable_number(file, (at) + offsetof(type, field), sizeof((type *)0)->field)
#define ELF_FIELD(file, at, type, field)                                                           \
	((file).bytes[EI_CLASS] == ELFCLASS64 ? ELF_FIELD_AS(Elf64_##type, file, at, field)        \
					      : ELF_FIELD_AS(Elf32_##type, file, at, field))

static inline bool executable_text_is(struct executable_bytes file, uint64_t at, const char *text)
{
	for (; at < file.size && file.bytes[at] == (uint8_t)*text; at++)
		if (!*text++)
			return true;
	return false;
}

static inline void executable_read_sections(struct executable_bytes file, struct executable *out)
{
	uint64_t first = ELF_FIELD(file, 0, Ehdr, e_shoff),
		 step = ELF_FIELD(file, 0, Ehdr, e_shentsize);
	uint64_t names = ELF_FIELD(file, first + step * ELF_FIELD(file, 0, Ehdr, e_shstrndx), Shdr,
				   sh_offset);
	for (uint64_t left = ELF_FIELD(file, 0, Ehdr, e_shnum), at = first; left--; at += step) {
		uint64_t name = names + ELF_FIELD(file, at, Shdr, sh_name);
		out->has_sleds |= executable_text_is(file, name, "xray_instr_map");
		uint64_t start = ELF_FIELD(file, at, Shdr, sh_offset);
		if (executable_text_is(file, name, RUNTIME_SECTION)) {
			out->has_runtime = true;
			out->has_other_runtime = !executable_text_is(file, start, ARENA_MARK);
		}
		if (!executable_text_is(file, name, ".dynstr"))
			continue;
		uint64_t end = MIN(start + ELF_FIELD(file, at, Shdr, sh_size), file.size);
		for (uint64_t text = start; text < end; text++) {
			if (file.bytes[text] != '_')
				continue;
			out->has_asan_defaults |=
				executable_text_is(file, text, "__asan_default_options");
			out->is_loader |= !out->has_loader &&
					  executable_text_is(file, text, "__tls_get_addr");
		}
	}
}

/* False if it is no ELF file. */
static inline bool executable_read(struct executable_bytes file, struct executable *out)
{
	extern const uint8_t own_header[] __asm__("__ehdr_start")
		__attribute__((visibility("hidden")));
	const size_t machine = offsetof(Elf32_Ehdr, e_machine);
	*out = (struct executable){ 0 };
	if (file.size < sizeof(Elf64_Ehdr) || load_le32(file.bytes) != load_le32(ELFMAG))
		return false;
	out->is_foreign = load_le16(file.bytes + EI_CLASS) != load_le16(own_header + EI_CLASS) ||
			  load_le16(file.bytes + machine) != load_le16(own_header + machine);
	uint64_t at = ELF_FIELD(file, 0, Ehdr, e_phoff);
	for (uint64_t left = ELF_FIELD(file, 0, Ehdr, e_phnum); left--;
	     at += ELF_FIELD(file, 0, Ehdr, e_phentsize))
		out->has_loader |= ELF_FIELD(file, at, Phdr, p_type) == PT_INTERP;
	executable_read_sections(file, out);
	return true;
}
