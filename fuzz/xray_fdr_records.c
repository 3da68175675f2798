/* FDR records in the order of the file, as fdr-dump reads them. */
#include "compat/xray/formats/fdr_record.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fdr_file fdr = { .view.read_ahead_end = size / 2,
				.offset = XRAY_HEADER_SIZE,
				.end = XRAY_HEADER_SIZE };
	struct fdr_record record;
	struct error err;
	if (size < XRAY_HEADER_SIZE || !file_open(fuzz_file(data, size), &fdr.view.file, &err))
		return 0;
	fdr.header = xray_header_parse(data);
	for (enum fdr_type previous = FDR_NOTHING; fdr_scan(&fdr, &record, &err);
	     previous = record.type) {
		fdr_may_follow(previous, record.type, &err);
		if (record.size &&
		    memcmp(record.data, data + fdr.offset - record.size, record.size) != 0)
			abort();
	}
	file_view_close(&fdr.view);
	return 0;
}
