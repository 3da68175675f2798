/* Built several times. NAME is its function, which calls NEXT in another library if defined. */
#ifndef NAME
#define NAME library_function
#endif

#ifdef NEXT
void NEXT(void);
#endif

__attribute__((xray_always_instrument)) void NAME(void)
{
#ifdef NEXT
	NEXT();
#endif
	__asm__ volatile("" ::: "memory");
}
