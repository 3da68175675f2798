/* Makes an ELF file from an object's memory. Section headers are not loaded, so those that matter
 * are worked out again: most from the segments and the dynamic section, and the sled map by its
 * contents. */
#include "record/loaded/loaded.h"

#include <sys/mman.h>
#include <unistd.h>

#include "target.h"

#define SIZE_LIMIT (UINT64_C(4) << 30)

struct rebuilt_file {
	const struct loaded_object *object;
	uint8_t *bytes;
	size_t size;
	VEC(ElfW(Shdr)) sections;
	byte_vec names;
};

/* What follows a link-time address, in a segment that has these flags. */
static struct code bytes_at(const struct rebuilt_file *file, uint64_t address, uint32_t flags)
{
	loaded_each_segment (segment, file->object) {
		uint64_t offset = address - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && offset < segment->p_filesz &&
		    (segment->p_flags & flags) == flags)
			return (struct code){ file->bytes + segment->p_offset + offset,
					      segment->p_filesz - offset, address };
	}
	return (struct code){ file->bytes, 0, address };
}

static ElfW(Shdr) * add_section(struct rebuilt_file *file, const char *name, uint32_t type,
				uint64_t address, uint64_t size)
{
	struct code contents = bytes_at(file, address, 0);
	vec_push(&file->sections, (ElfW(Shdr)){ .sh_name = (uint32_t)file->names.count,
						.sh_type = type,
						.sh_flags = SHF_ALLOC,
						.sh_addr = address,
						.sh_offset = (size_t)(contents.bytes - file->bytes),
						.sh_size = MIN(size, contents.size),
						.sh_addralign = 1 });
	bytes_append(&file->names, name, strlen(name) + 1);
	return vec_last(&file->sections);
}

/* The loader has added the bias to some of the addresses. */
static uint64_t dynamic_value(const struct rebuilt_file *file, int64_t tag)
{
	const struct loaded_object *object = file->object;
	struct code table = bytes_at(file, object->dynamic - object->bias, 0);
	ElfW(Dyn) entry = { .d_tag = -1 };
	for (size_t at = 0; entry.d_tag && at + sizeof entry <= table.size; at += sizeof entry) {
		memcpy(&entry, table.bytes + at, sizeof entry);
		if (entry.d_tag == tag)
			return entry.d_un.d_val >= object->start ? entry.d_un.d_val - object->bias
								 : entry.d_un.d_val;
	}
	return 0;
}

/* No entry gives the size of the symbol table, but linkers put another table right after it. */
static void add_symbols(struct rebuilt_file *file)
{
	static const int64_t neighbours[] = { DT_STRTAB, DT_HASH,    DT_GNU_HASH, DT_VERSYM,
					      DT_VERDEF, DT_VERNEED, DT_RELA,     DT_JMPREL };
	uint64_t start = file->object->dynamic ? dynamic_value(file, DT_SYMTAB) : 0;
	uint64_t size = bytes_at(file, start, 0).size;
	if (!start)
		return;
	for (size_t i = 0; i < COUNT_OF(neighbours); i++)
		if (dynamic_value(file, neighbours[i]) > start)
			size = MIN(size, dynamic_value(file, neighbours[i]) - start);
	uint32_t strings = (uint32_t)file->sections.count;
	add_section(file, ".dynstr", SHT_STRTAB, dynamic_value(file, DT_STRTAB),
		    dynamic_value(file, DT_STRSZ));
	ElfW(Shdr) *table =
		add_section(file, ".dynsym", SHT_DYNSYM, start, size - size % sizeof(ElfW(Sym)));
	table->sh_link = strings;
	table->sh_info = 1;
	table->sh_entsize = sizeof(ElfW(Sym));
}

/* An entry ends with its kind, a flag, its version and zeros. It counts as `proven` if it points at
 * a sled; one of a function that the linker has discarded does not. */
static bool is_sled_entry(const struct rebuilt_file *file, const uint8_t *entry, uint64_t address,
			  size_t *proven)
{
	const struct sled_layout layout = TARGET_OPS.layout;
	const uint8_t *tail = entry + 2 * sizeof(void *), zeros[2 * sizeof(void *)] = { 0 };
	if (tail[2] != SLED_VERSION_RELATIVE || tail[0] >= SLED_KIND_COUNT || tail[1] > 1 ||
	    memcmp(tail + 3, zeros, sizeof zeros - 3) != 0)
		return false;
	struct sled sled = sled_parse(layout, entry, address);
	struct sled_shape shape;
	*proven += bytes_at(file, sled.function, PF_X).size &&
		   TARGET_OPS.decode(bytes_at(file, sled.address, PF_X), sled.kind, &shape);
	return true;
}

/* The map is the run of entries that points at the most sleds. It may have any alignment. */
static void add_sled_map(struct rebuilt_file *file)
{
	const size_t step = 4 * sizeof(void *);
	uint64_t best_address = 0;
	size_t best_size = 0, best_proven = 0;
	loaded_each_segment (segment, file->object) {
		for (size_t at = 0; segment->p_type == PT_LOAD && at < segment->p_filesz;) {
			size_t end = at, proven = 0;
			while (end + step <= segment->p_filesz &&
			       is_sled_entry(file, file->bytes + segment->p_offset + end,
					     segment->p_vaddr + end, &proven) &&
			       proven)
				end += step;
			if (proven > best_proven) {
				best_address = segment->p_vaddr + at;
				best_size = end - at;
				best_proven = proven;
			}
			at = MAX(end, at + 1);
		}
	}
	if (best_proven)
		add_section(file, SLED_MAP_SECTION, SHT_PROGBITS, best_address, best_size);
}

static void add_sections(struct rebuilt_file *file)
{
	add_section(file, "", SHT_NULL, 0, 0);
	file->sections.items[0] = (ElfW(Shdr)){ 0 };
	loaded_each_segment (segment, file->object) {
		uint64_t address = segment->p_vaddr, size = segment->p_filesz;
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			add_section(file, ".text", SHT_PROGBITS, address, size)->sh_flags |=
				SHF_EXECINSTR;
		if (segment->p_type == PT_GNU_EH_FRAME)
			add_section(file, ".eh_frame_hdr", SHT_PROGBITS, address, size);
		if (segment->p_type == PT_NOTE)
			add_section(file, ".note", SHT_NOTE, address, size)->sh_addralign =
				segment->p_align;
	}
	add_symbols(file);
	add_sled_map(file);
}

/* Puts the sections' names and headers after the segments. */
static bool write_sections(struct rebuilt_file *file, int fd)
{
	ElfW(Shdr) *names = add_section(file, ".shstrtab", SHT_STRTAB, 0, 0);
	names->sh_offset = file->size;
	names->sh_size = file->names.count;
	ElfW(Ehdr) header = file->object->headers.elf;
	header.e_shoff = align_up(file->size + file->names.count, sizeof(uint64_t));
	header.e_shentsize = sizeof *names;
	header.e_shnum = (uint16_t)file->sections.count;
	header.e_shstrndx = (uint16_t)(file->sections.count - 1);
	size_t table_size = file->sections.count * sizeof *names;
	return pwrite(fd, file->names.items, file->names.count, (off_t)file->size) ==
		       (ssize_t)file->names.count &&
	       pwrite(fd, file->sections.items, table_size, (off_t)header.e_shoff) ==
		       (ssize_t)table_size &&
	       pwrite(fd, &header, sizeof header, 0) == sizeof header;
}

static bool fill(pid_t pid, struct rebuilt_file *file, int fd)
{
	bool copied = true;
	file->bytes = mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file->bytes == MAP_FAILED)
		return false;
	loaded_each_segment (segment, file->object)
		if (segment->p_type == PT_LOAD && copied)
			copied = proc_peek(pid, file->object->bias + segment->p_vaddr,
					   file->bytes + segment->p_offset, segment->p_filesz);
	if (copied)
		add_sections(file);
	copied = copied && write_sections(file, fd);
	munmap(file->bytes, file->size);
	vec_free(&file->sections);
	vec_free(&file->names);
	return copied;
}

bool loaded_rebuild(pid_t pid, const struct loaded_object *object, const char *name,
		    struct binary *out, struct error *err)
{
	struct rebuilt_file file = { .object = object };
	loaded_each_segment (segment, object) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_offset > SIZE_LIMIT || segment->p_filesz > SIZE_LIMIT)
			return fail(err, ERROR_LIMIT,
				    "its file is gone, and it is too large to read from memory");
		file.size = MAX(file.size, segment->p_offset + segment->p_filesz);
	}
	int fd = memfd_create("rebuilt", MFD_CLOEXEC);
	bool made = ((fd >= 0 && !ftruncate(fd, (off_t)file.size) && fill(pid, &file, fd)) ||
		     fail_os(err, "its file is gone, and it cannot be read from memory")) &&
		    binary_open_descriptor(fd, name, out, err);
	if (fd >= 0)
		close(fd);
	return made;
}
