/* Counts the words of a made-up text. Its hash function is poor, and the report shows the cost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The compiler would inline functions this small, and an inlined function has no calls. */
#define NOINLINE __attribute__((noinline))

enum { WORDS = 20000, LETTERS = 6, BUCKETS = 4096 };

struct entry {
	char word[LETTERS + 1];
	int count;
	struct entry *next;
};

static struct entry entries[WORDS], *buckets[BUCKETS];
static int entry_count;

NOINLINE static void make_word(unsigned *seed, char *word)
{
	for (int i = 0; i < LETTERS; i++)
		word[i] = (char)('a' + rand_r(seed) % 5);
	word[LETTERS] = '\0';
}

NOINLINE static unsigned hash(const char *word)
{
	unsigned sum = 0;
	while (*word)
		sum += (unsigned char)*word++;
	return sum % BUCKETS;
}

NOINLINE static struct entry *find(struct entry *entry, const char *word)
{
	while (entry && strcmp(entry->word, word) != 0)
		entry = entry->next;
	return entry;
}

NOINLINE static void count_word(const char *word)
{
	struct entry **bucket = &buckets[hash(word)], *entry = find(*bucket, word);
	if (!entry) {
		entry = &entries[entry_count++];
		memcpy(entry->word, word, sizeof entry->word);
		entry->next = *bucket;
		*bucket = entry;
	}
	entry->count++;
}

int main(void)
{
	unsigned seed = 1;
	char word[LETTERS + 1];
	for (int i = 0; i < WORDS; i++) {
		make_word(&seed, word);
		count_word(word);
	}
	printf("%d words, %d of them different\n", WORDS, entry_count);
	return 0;
}
