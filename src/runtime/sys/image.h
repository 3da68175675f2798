/* A minimal ELF reader, for files of this process's own word size and byte order. Section headers
 * and the symbol table are not loaded with a program, so the runtime maps the file to read them. It
 * uses no lock and no malloc, and so is safe in a signal handler. */
#pragma once

#include <link.h>

#include "format/common.h"

struct image {
	const uint8_t *bytes;
	size_t size;
	int fd;
	uint64_t inode;
	const ElfW(Ehdr) * header;
	const ElfW(Phdr) * segments;
	size_t segment_count;
	const ElfW(Shdr) * sections;
};

struct image_symbols {
	const ElfW(Sym) * entries;
	size_t count;
	const char *strings;
	size_t strings_size;
};

/* Returns 0 or a negated error number. */
long image_open(const char *path, struct image *out);
/* Whether the object at `bias` has this file's program headers and notes, and so its build id. */
bool image_is_loaded(const struct image *file, uintptr_t bias);
/* For an image whose `bytes` and `size` are set. */
bool image_parse(struct image *image);
/* The program headers, and no more, of the object loaded at `base`, or of the program for 0. */
struct image image_in_memory(uintptr_t base);
void image_close(struct image *image);

/* The first of that type or name, or NULL. */
const ElfW(Phdr) * image_segment(const struct image *image, uint32_t type);
const ElfW(Shdr) * image_section(const struct image *image, const char *name);
/* NULL if there is no section or it is not in the file. */
const uint8_t *image_contents(const struct image *image, const ElfW(Shdr) * section);

/* The full table, or else the exported symbols. */
struct image_symbols image_symbols(const struct image *image);
const char *image_symbol_name(const struct image_symbols *symbols, size_t index);
/* Its address in an object that is loaded at `bias`, or 0. */
uintptr_t image_find_symbol(const struct image *image, uintptr_t bias, const char *name);
/* Hexadecimal; empty if there is none. */
void image_build_id(const struct image *image, char *out, size_t capacity);
/* The flags of mprotect, such as PROT_BTI, that the object's code was given when it was loaded. */
int image_code_guard(const struct image *image, uintptr_t bias);
