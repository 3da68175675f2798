#include "arch/arch.h"

static const struct arch_ops *const ports[] = {
	&arch_x86_64,
};

const struct arch_ops *arch_for_machine(uint16_t elf_machine)
{
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		if (ports[i]->elf_machine == elf_machine)
			return ports[i];
	return NULL;
}
