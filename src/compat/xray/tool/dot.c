#include "compat/xray/tool/dot.h"

#include <math.h>

#include "base/escape.h"
#include "base/memory.h"

/* Each from 0 to 1. */
struct hsv {
	double hue, saturation, value;
};

static struct hsv to_hsv(uint32_t rgb)
{
	double channels[] = { (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0, (rgb & 255) / 255.0 };
	unsigned high = 0, low = 0;
	for (unsigned i = 1; i < 3; i++) {
		high = channels[i] > channels[high] ? i : high;
		low = channels[i] < channels[low] ? i : low;
	}
	double chroma = channels[high] - channels[low];
	if (chroma == 0)
		return (struct hsv){ 0, 0, channels[high] };
	double sixths = (channels[(high + 1) % 3] - channels[(high + 2) % 3]) / chroma + 2 * high;
	return (struct hsv){ (sixths < 0 ? sixths + 6 : sixths) / 6, chroma / channels[high],
			     channels[high] };
}

static struct dot_color from_hsv(struct hsv hsv)
{
	/* In each sixth of the circle: which of the three levels red, green and blue take. */
	static const uint8_t levels_of[6][3] = { { 2, 1, 0 }, { 1, 2, 0 }, { 0, 2, 1 },
						 { 0, 1, 2 }, { 1, 0, 2 }, { 2, 0, 1 } };
	double sixths = (hsv.hue - floor(hsv.hue)) * 6, chroma = hsv.saturation * hsv.value;
	double least = hsv.value - chroma;
	double levels[] = { least, chroma * (1 - fabs(fmod(sixths, 2) - 1)) + least,
			    chroma + least };
	unsigned rgb = 0;
	for (size_t i = 0; i < 3; i++)
		rgb = rgb << 8 | (unsigned)(levels[levels_of[MIN((int)sixths, 5)][i]] * 255 + 0.5);
	struct dot_color color;
	snprintf(color.text, sizeof color.text, "#%06X", rgb & 0xffffff);
	return color;
}

static struct dot_color on_scale(const uint32_t *stops, size_t count, double position)
{
	position = fmin(fmax(position, 0), 1);
	double width = 1.0 / (double)(count - 1);
	size_t first = MIN((size_t)(position / width), count - 1);
	double share = (position - (double)first * width) / width;
	struct hsv from = to_hsv(stops[first]), to = to_hsv(stops[MIN(first + 1, count - 1)]);
	if (fabs(to.hue - from.hue) > 0.5)
		*(to.hue < from.hue ? &to.hue : &from.hue) += 1;
	return from_hsv((struct hsv){ from.hue + share * (to.hue - from.hue),
				      from.saturation + share * (to.saturation - from.saturation),
				      from.value + share * (to.value - from.value) });
}

/* Both scales are Cynthia Brewer's (colorbrewer2.org): OrRd and PiYG. */
struct dot_color dot_heat_color(double position)
{
	static const uint32_t stops[] = { 0xFFF7EC, 0xFEE8C8, 0xFDD49E, 0xFDBB84, 0xFC8D59,
					  0xEF6548, 0xD7301F, 0xB30000, 0x7F0000 };
	return on_scale(stops, COUNT_OF(stops), position);
}

struct dot_color dot_change_color(double change)
{
	static const uint32_t stops[] = { 0x8E0152, 0xC51B7D, 0xDE77AE, 0xF1B6DA,
					  0xFDE0EF, 0xF7F7F7, 0xE6F5D0, 0xB8E186,
					  0x7FBC41, 0x4D9221, 0x276419 };
	return on_scale(stops, COUNT_OF(stops), (change + 1) / 2);
}

void dot_print_name(FILE *out, const char *name, size_t limit, bool in_record)
{
	size_t length = strlen(name), kept = MIN(length, limit);
	while (kept && (name[kept] & 0xc0) == 0x80)
		kept--;
	char *plain = escape_bytes(name, kept, "");
	for (const char *at = plain; *at; at++) {
		if (strchr("&<>", *at))
			fputs(*at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;", out);
		else
			fprintf(out, "%s%c",
				strchr(in_record ? "\"\\{|}" : "\"\\", *at) ? "\\" : "", *at);
	}
	fputs(kept < length ? "..." : "", out);
	free(plain);
}
