/* Names and source locations of a binary's functions, also from its separate debug file. */
#pragma once

#include "object/binary.h"

struct symbols;

struct symbol {
	uint64_t address;
	const char *name; /* mangled */
};

struct location {
	char *file; /* for the caller to free; NULL if unknown */
	uint32_t line;
};

struct symbols *symbols_open(const struct binary *binary);
void symbols_close(struct symbols *symbols);

/* The function symbols at a link-time address: aliases and folded functions give several. */
const struct symbol *symbols_at(const struct symbols *symbols, uint64_t address, size_t *count);
/* In source form, for the caller to free; NULL if there is no symbol. */
char *symbols_name(const struct symbols *symbols, uint64_t address);
/* The first call reads the debug information, which can take long. */
struct location symbols_locate(struct symbols *symbols, uint64_t address);
