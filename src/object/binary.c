#include "object/binary.h"

#include <elfutils/libdwelf.h>
#include <stdio.h>

Elf_Scn *binary_section(const struct binary *binary, const char *name)
{
	size_t names;
	if (elf_getshdrstrndx(binary->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		const char *found = gelf_getshdr(section, &header)
					    ? elf_strptr(binary->elf, names, header.sh_name)
					    : NULL;
		if (found && !strcmp(found, name))
			return section;
	}
	return NULL;
}

static void read_code(struct binary *binary)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		Elf_Data *data = elf_rawdata(section, NULL);
		if (data && data->d_buf)
			vec_push(&binary->code,
				 (struct code){ data->d_buf, data->d_size, header.sh_addr });
	}
}

struct code binary_code(const struct binary *binary, uint64_t address)
{
	vec_each (code, &binary->code) {
		uint64_t offset = address - code->address;
		if (offset < code->size)
			return (struct code){ code->bytes + offset, code->size - offset, address };
	}
	return (struct code){ .bytes = (const uint8_t *)"", .address = address };
}

static bool read_sleds(struct binary *binary, struct error *err)
{
	Elf_Scn *section = binary_section(binary, SLED_MAP_SECTION);
	if (!section)
		return true;
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(section, NULL);
	struct sled_layout layout = {
		.word_size = binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8,
		.big_endian = binary->header.e_ident[EI_DATA] == ELFDATA2MSB,
	};
	if (!gelf_getshdr(section, &header) || !data || (data->d_size && !data->d_buf) ||
	    data->d_size % sled_entry_size(layout))
		return fail(err, ERROR_CORRUPT, "the list of sleds in %s is damaged or missing",
			    binary->path);
	for (size_t at = 0; at < data->d_size; at += sled_entry_size(layout)) {
		struct sled sled =
			sled_parse(layout, (const uint8_t *)data->d_buf + at, header.sh_addr + at);
		vec_push(&binary->sleds, sled);
		if (!binary->functions.count || *vec_last(&binary->functions) != sled.function)
			vec_push(&binary->functions, sled.function);
	}
	return true;
}

static bool read_binary(struct binary *binary, struct error *err)
{
	elf_version(EV_CURRENT);
	binary->elf = elf_begin(binary->file.fd, ELF_C_READ_MMAP, NULL);
	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header))
		return fail(err, ERROR_CORRUPT, "%s is not an ELF program or library",
			    binary->path);
	if (binary->header.e_shoff >= binary->file.size)
		return fail(err, ERROR_TRUNCATED, "%s is cut short", binary->path);
	binary->arch = arch_for_machine(binary->header.e_machine);
	read_code(binary);
	return read_sleds(binary, err);
}

bool binary_open(const char *path, struct binary *out, struct error *err)
{
	*out = (struct binary){ .path = xstrdup(path) };
	if (file_open(path, &out->file, err) && read_binary(out, err))
		return true;
	binary_close(out);
	return false;
}

void binary_close(struct binary *binary)
{
	vec_free(&binary->sleds);
	vec_free(&binary->functions);
	vec_free(&binary->code);
	elf_end(binary->elf);
	file_close(&binary->file);
	free(binary->path);
}

bool binary_is_dynamic(const struct binary *binary)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return false;
}

char *binary_build_id(const struct binary *binary)
{
	const void *bytes;
	ssize_t size = MAX(dwelf_elf_gnu_build_id(binary->elf, &bytes), 0);
	char *text = xcalloc((size_t)size * 2 + 1, 1);
	for (ssize_t i = 0; i < size; i++)
		sprintf(text + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
	return text;
}

const char *binary_needs(const struct binary *binary, const char *prefix)
{
	Elf_Scn *section = binary_section(binary, ".dynamic");
	GElf_Shdr header;
	GElf_Dyn entry;
	if (!gelf_getshdr(section, &header))
		return NULL;
	for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
		const char *name =
			entry.d_tag == DT_NEEDED
				? elf_strptr(binary->elf, header.sh_link, entry.d_un.d_val)
				: NULL;
		if (name && !strncmp(name, prefix, strlen(prefix)))
			return name;
	}
	return NULL;
}
