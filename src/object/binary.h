/* An ELF program, library or relocatable object on disk: its sections, its code and the libraries
 * that it needs. It is read through libelf, and can be for any CPU. The sections of a relocatable
 * object are given addresses one after the other, from 0. */
#pragma once

#include <gelf.h>

#include "arch/arch.h"
#include "base/file.h"
#include "base/memory.h"

struct binary {
	char *path;
	struct file file;
	Elf *elf;
	GElf_Ehdr header;
	struct sled_layout layout;
	const struct arch_ops *arch;     /* NULL for a CPU that has no port */
	VEC(uint64_t) section_addresses; /* by section index */
	VEC(struct code) code;
	VEC(struct code) data;    /* every section that is loaded, by address */
	VEC(struct code) linkage; /* the sections of code that the linker made: the PLT */
};

bool binary_open(const char *path, struct binary *out, struct error *err);
/* The same for a file that is open. The descriptor stays the caller's. */
bool binary_open_descriptor(int fd, const char *path, struct binary *out, struct error *err);
void binary_close(struct binary *binary);

/* NULL if there is no such section. */
Elf_Scn *binary_section(const struct binary *binary, const char *name);
/* The first of that name after `section`, which may be NULL. */
Elf_Scn *binary_next_section(const struct binary *binary, Elf_Scn *section, const char *name);
/* Empty if `address` is not in a section of code. */
struct code binary_code(const struct binary *binary, uint64_t address);
/* The same for any section that is loaded from the file. */
struct code binary_data(const struct binary *binary, uint64_t address);
bool binary_is_linkage(const struct binary *binary, uint64_t address);
/* Decodes the instructions at a sled. False if they are no sled, or if the CPU has no port. */
bool binary_decode_sled(const struct binary *binary, const struct sled *sled,
			struct sled_shape *out);
/* Hexadecimal, for the caller to free; empty if there is none. */
char *binary_build_id(const struct binary *binary);
/* The name by which programs ask for this library, or NULL. */
const char *binary_soname(const struct binary *binary);
/* The link-time address of a function or variable that it exports, or 0. */
uint64_t binary_export(const struct binary *binary, const char *name);
