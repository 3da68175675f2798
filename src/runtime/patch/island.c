#include "runtime/patch/island.h"

#include "arch/port.h"
#include "runtime/sys/sys.h"

bool island_site_reaches(struct island_site site, uintptr_t target)
{
	return MAX(site.start + site.size, target) - MIN(site.start, target) <
	       site.reach - sys_page_size;
}

static uint8_t *page_at(uintptr_t hint, struct island_site site)
{
	uint8_t *page = sys_map((void *)(hint & -sys_page_size), sys_page_size,
				PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page && island_site_reaches(site, (uintptr_t)page))
		return page;
	island_free(page);
	return NULL;
}

/* Tries below the code first, because a program's heap grows above it. */
static uint8_t *page_near(struct island_site site)
{
	uint8_t *page = NULL;
	for (uintptr_t step = sys_page_size; !page && step < MIN(site.start, site.reach);
	     step += step / 2)
		page = page_at(site.start - step, site);
	for (uintptr_t step = (uintptr_t)site.reach; !page && step > sys_page_size;
	     step -= step / 4)
		page = page_at(site.start + step, site);
	return page;
}

long island_build(struct island_site site, void (*const *targets)(void), size_t count,
		  uint8_t **out)
{
	uint8_t *island = page_near(site);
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
