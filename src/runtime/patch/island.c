#include "runtime/patch/island.h"

#include "arch/port.h"
#include "runtime/sys/sys.h"

bool island_site_reaches(struct island_site site, uintptr_t target)
{
	return MAX(site.start + site.size, target) - MIN(site.start, target) <
	       site.reach - sys_page_size;
}

static uint8_t *map_at(uintptr_t hint, struct island_site site, size_t size)
{
	uint8_t *memory = sys_map((void *)(hint & -sys_page_size), size, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory && island_site_reaches(site, (uintptr_t)memory) &&
	    island_site_reaches(site, (uintptr_t)memory + size - sys_page_size))
		return memory;
	sys_unmap(memory, size);
	return NULL;
}

/* Tries below the code first, because a program's heap grows above it. */
uint8_t *island_map(struct island_site site, size_t size)
{
	uint8_t *memory = NULL;
	size = (size_t)align_up(size, sys_page_size);
	for (uintptr_t step = size; !memory && step < MIN(site.start, site.reach); step += step / 2)
		memory = map_at(site.start - step, site, size);
	for (uintptr_t step = (uintptr_t)site.reach; !memory && step > sys_page_size;
	     step -= step / 4)
		memory = map_at(site.start + step, site, size);
	return memory;
}

long island_build(struct island_site site, void (*const *targets)(void), size_t count,
		  uint8_t **out)
{
	uint8_t *island = island_map(site, sys_page_size);
	if (!island)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		port_write_jump(island + i * PORT_JUMP_SIZE, targets[i]);
	port_flush_code(island, count * PORT_JUMP_SIZE);
	long error = sys_protect((uintptr_t)island, sys_page_size, PROT_READ | PROT_EXEC);
	if (error)
		island_free(island);
	else
		*out = island;
	return error;
}

void island_free(uint8_t *island)
{
	sys_unmap(island, sys_page_size);
}
