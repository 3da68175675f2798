#include "compat/xray/formats/foreign.h"

#include "compat/xray/formats/open.h"
#include "compat/xray/formats/rules.h"
#include "compat/xray/maps/names.h"

static bool recognises(const struct file *file)
{
	return xray_format_of(file) != XRAY_FORMAT_NONE;
}

static struct trace *open_log(const char *path, struct catalog *catalog,
			      struct foreign_names *names, struct error *err)
{
	return xray_open_any(path, catalog, names ? xray_names_namer(names, catalog) : NULL, err);
}

const struct foreign_format xray_foreign_format = {
	recognises, xray_names_open, xray_names_close, open_log, xray_replay_any, xray_names_check,
};
