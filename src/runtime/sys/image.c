#include "runtime/sys/image.h"

#include "runtime/sys/startup.h"
#include "runtime/sys/sys.h"

/* The flag of mprotect that a GNU property asks for. Most CPUs have none. */
#ifndef TARGET_CODE_GUARD
#define TARGET_CODE_GUARD(type, value) 0
#endif

static const void *range(const struct image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset ? image->bytes + offset : NULL;
}

bool image_parse(struct image *image)
{
	const ElfW(Ehdr) *header = image->header = range(image, 0, sizeof *header);
	if (!header || load_le32(header->e_ident) != load_le32(ELFMAG) ||
	    header->e_phentsize != sizeof *image->segments)
		return false;
	image->segment_count = header->e_phnum;
	image->segments = range(image, header->e_phoff, header->e_phnum * sizeof *image->segments);
	image->sections = range(image, header->e_shoff, header->e_shnum * sizeof *image->sections);
	return image->segments && image->sections && header->e_shstrndx < header->e_shnum;
}

long image_open(const char *path, struct image *out)
{
	struct file_status status;
	*out = (struct image){ .fd = sys_open(path, O_RDONLY | O_NONBLOCK) };
	if (out->fd < 0)
		return out->fd;
	if (sys_status(out->fd, &status)) {
		out->size = (size_t)status.size;
		out->inode = status.inode;
		out->bytes = sys_map(NULL, out->size, PROT_READ, MAP_PRIVATE, out->fd, 0);
	}
	if (out->bytes && image_parse(out))
		return 0;
	image_close(out);
	return out->size && !out->bytes ? -ENOMEM : -ENOEXEC;
}

/* True also if that part of the file is not loaded, or may have been written to. */
static bool part_is_loaded(const struct image *file, uintptr_t bias, uint64_t offset, uint64_t size)
{
	const uint8_t *part = range(file, offset, size);
	for (size_t i = 0; part && i < file->segment_count; i++) {
		const ElfW(Phdr) *segment = &file->segments[i];
		if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_W)) != PF_R ||
		    offset < segment->p_offset ||
		    offset + size > segment->p_offset + segment->p_filesz)
			continue;
		uintptr_t loaded =
			bias + (uintptr_t)(segment->p_vaddr + offset - segment->p_offset);
		if (!sys_readable(loaded, (size_t)size))
			return false;
		for (size_t at = 0; at < size; at++)
			if (((const uint8_t *)loaded)[at] != part[at])
				return false;
	}
	return part;
}

bool image_is_loaded(const struct image *file, uintptr_t bias)
{
	bool same = part_is_loaded(file, bias, file->header->e_phoff,
				   file->segment_count * sizeof *file->segments);
	for (size_t i = 0; same && i < file->segment_count; i++)
		if (file->segments[i].p_type == PT_NOTE)
			same = part_is_loaded(file, bias, file->segments[i].p_offset,
					      file->segments[i].p_filesz);
	return same;
}

struct image image_in_memory(uintptr_t base)
{
	const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)base;
	uintptr_t segments = base ? base + header->e_phoff : startup_auxiliary(AT_PHDR);
	return (struct image){ .segments = (const ElfW(Phdr) *)segments,
			       .segment_count =
				       base ? header->e_phnum : startup_auxiliary(AT_PHNUM) };
}

void image_close(struct image *image)
{
	sys_unmap(image->bytes, image->size);
	sys_close(image->fd);
}

const ElfW(Phdr) * image_segment(const struct image *image, uint32_t type)
{
	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_type == type)
			return &image->segments[i];
	return NULL;
}

const uint8_t *image_contents(const struct image *image, const ElfW(Shdr) * section)
{
	if (!section || section->sh_type == SHT_NOBITS)
		return NULL;
	return range(image, section->sh_offset, section->sh_size);
}

static const char *string_table(const struct image *image, size_t index, size_t *size)
{
	const ElfW(Shdr) *section = index < image->header->e_shnum ? &image->sections[index] : NULL;
	const char *strings = (const char *)image_contents(image, section);
	bool terminated = strings && section->sh_size && !strings[section->sh_size - 1];
	*size = terminated ? (size_t)section->sh_size : 0;
	return strings;
}

const ElfW(Shdr) * image_section(const struct image *image, const char *name)
{
	size_t size;
	const char *names = string_table(image, image->header->e_shstrndx, &size);
	for (size_t i = 0; i < image->header->e_shnum; i++)
		if (image->sections[i].sh_name < size &&
		    text_equal(names + image->sections[i].sh_name, name))
			return &image->sections[i];
	return NULL;
}

struct image_symbols image_symbols(const struct image *image)
{
	const ElfW(Shdr) *table = image_section(image, ".symtab");
	table = table ? table : image_section(image, ".dynsym");
	struct image_symbols symbols = { .entries = (const void *)image_contents(image, table) };
	if (symbols.entries) {
		symbols.count = (size_t)table->sh_size / sizeof *symbols.entries;
		symbols.strings = string_table(image, table->sh_link, &symbols.strings_size);
	}
	return symbols;
}

const char *image_symbol_name(const struct image_symbols *symbols, size_t index)
{
	size_t offset = symbols->entries[index].st_name;
	return offset < symbols->strings_size ? symbols->strings + offset : "";
}

uintptr_t image_find_symbol(const struct image *image, uintptr_t bias, const char *name)
{
	struct image_symbols symbols = image_symbols(image);
	for (size_t i = symbols.count; i--;)
		if (text_equal(image_symbol_name(&symbols, i), name))
			return bias + symbols.entries[i].st_value;
	return 0;
}

int image_code_guard(const struct image *image, uintptr_t bias)
{
	enum { PROPERTIES_OFFSET = sizeof(ElfW(Nhdr)) + sizeof "GNU", PROPERTY_WORDS = 3 };
	const ElfW(Phdr) *note = image_segment(image, PT_GNU_PROPERTY);
	if (!note || !sys_readable(bias + note->p_vaddr, note->p_memsz))
		return 0;
	int guard = 0;
	/* Each is a type, a size, and a value that is padded to a word. */
	for (uint64_t at = PROPERTIES_OFFSET;
	     at + PROPERTY_WORDS * sizeof(uint32_t) <= note->p_memsz;) {
		const uint32_t *property = (const uint32_t *)(uintptr_t)(bias + note->p_vaddr + at);
		guard |= TARGET_CODE_GUARD(property[0], property[2]);
		at += 2 * sizeof *property + align_up(property[1], sizeof(void *));
	}
	return guard;
}

void image_build_id(const struct image *image, char *out, size_t capacity)
{
	const ElfW(Shdr) *section = image_section(image, ".note.gnu.build-id");
	const uint8_t *note = image_contents(image, section);
	struct text text = text_in(out, capacity);
	for (size_t i = sizeof(ElfW(Nhdr)) + sizeof "GNU"; note && i < section->sh_size; i++) {
		const char *digits = "0123456789abcdef";
		text_add(&text, (const char[]){ digits[note[i] >> 4], digits[note[i] & 15], '\0' });
	}
}
