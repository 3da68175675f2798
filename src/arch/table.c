/* The list of all CPUs' tables, in which the tools look one up by ELF header or by target
 * triple. */
#include <fnmatch.h>
#include <stdio.h>

#include "arch/convention.h"

static const struct arch_ops *const ports[] = {
	&arch_x86_64,  &arch_aarch64,     &arch_arm,     &arch_riscv32, &arch_riscv64,
	&arch_ppc64le, &arch_mips,        &arch_mipsel,  &arch_mips64,  &arch_mips64el,
	&arch_s390x,   &arch_loongarch64, &arch_hexagon,
};

const struct arch_ops *arch_for_elf(uint16_t elf_machine, struct sled_layout layout)
{
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (ports[i]->elf_machine == elf_machine &&
		    ports[i]->layout.word_size == layout.word_size &&
		    ports[i]->layout.big_endian == layout.big_endian)
			return ports[i];
	return NULL;
}

const struct arch_ops *arch_for_triple(const char *triple)
{
	char cpu[32] = "";
	sscanf(triple, "%31[^-]", cpu);
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (!fnmatch(ports[i]->cpu_pattern, cpu, FNM_EXTMATCH))
			return ports[i];
	return NULL;
}

const struct convention *convention_for(const struct arch_ops *arch)
{
	static const struct convention *const all[] = { &convention_x86_64, &convention_aarch64 };
	for (size_t i = 0; arch && i < COUNT_OF(all); i++)
		if (all[i]->elf_machine == arch->elf_machine)
			return all[i];
	return NULL;
}
