#include "export/proto.h"

#include "base/escape.h"

void proto_add_number(byte_vec *message, uint32_t field, uint64_t value)
{
	bytes_append_varint(message, field << 3 | WIRE_VARINT);
	bytes_append_varint(message, value);
}

void proto_add_bytes(byte_vec *message, uint32_t field, const void *data, size_t size)
{
	bytes_append_varint(message, field << 3 | WIRE_BYTES);
	bytes_append_varint(message, size);
	bytes_append(message, data, size);
}

void proto_add_text(byte_vec *message, uint32_t field, const char *text)
{
	char *plain = escape_plain(text, "");
	proto_add_bytes(message, field, plain, strlen(plain));
	free(plain);
}

void proto_add_message(byte_vec *message, uint32_t field, byte_vec *inner)
{
	proto_add_bytes(message, field, inner->items, inner->count);
	inner->count = 0;
}
