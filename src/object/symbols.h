/* The names and source locations of a binary's functions, from its symbol table and its DWARF, or
 * from its separate debug file. Addresses are link-time ones. Symbols are read on opening, and
 * DWARF only when a function needs it. */
#pragma once

#include "object/debug_module.h"

struct symbols;

struct symbol {
	uint64_t address, size;
	const char *name; /* mangled */
	bool is_local;
};

struct location {
	char *file; /* for the caller to free; NULL if unknown */
	uint32_t line;
};

struct symbols *symbols_open(const struct binary *binary);
/* The same, but it may download the symbols of a stripped binary. */
struct symbols *symbols_fetch(const struct binary *binary);
void symbols_close(struct symbols *symbols);

/* All function symbols, by address. */
const struct symbol *symbols_functions(const struct symbols *symbols, size_t *count);
/* The function symbols at a link-time address: aliases and folded functions give several. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address, size_t *count);
/* In source form, for the caller to free; NULL if there is no symbol. */
char *symbols_name(const struct symbols *symbols, uint64_t address);
/* Where the function or the virtual table that holds `address` starts, or 0. */
uint64_t symbols_function_around(const struct symbols *symbols, uint64_t address);
uint64_t symbols_table_around(const struct symbols *symbols, uint64_t address);
/* 0 unless exactly one function has that mangled name. */
uint64_t symbols_address_of(struct symbols *symbols, const char *name);
bool symbols_has_name(struct symbols *symbols, const char *name);

/* The first call to any of these reads the debug information, which can take long. */
bool symbols_has_debug_info(struct symbols *symbols, uint64_t address);
struct location symbols_locate(struct symbols *symbols, uint64_t function);
struct location symbols_line_at(struct symbols *symbols, uint64_t address);
bool symbols_subprogram(struct symbols *symbols, uint64_t function, Dwarf_Die *out);
/* NULL if there is none. */
Dwarf *symbols_dwarf(struct symbols *symbols);
/* Converts an address in DWARF to the binary's; a separate debug file can have other ones. */
uint64_t symbols_from_dwarf(const struct symbols *symbols, uint64_t address);
