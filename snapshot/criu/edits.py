"""The changes made to CRIU's source before it is built. Each replaces a text that occurs once in its file."""

# Asking for another user's limits takes CAP_SYS_RESOURCE, which root lacks in many containers. /proc lists them too.
_READ_LIMIT = r"""
static int read_limit(pid_t pid, int resource, struct rlimit64 *limit)
{
	char line[256], soft[32], hard[32];
	FILE *table = fopen_proc(pid, "limits");
	int row, found = 0;

	if (!table)
		return -1;
	for (row = -1; !found && fgets(line, sizeof(line), table); row++)
		found = row == resource && sscanf(line + 26, "%31s %31s", soft, hard) == 2;
	fclose(table);
	if (!found)
		return -1;
	limit->rlim_cur = soft[0] == 'u' ? RLIM64_INFINITY : strtoull(soft, NULL, 10);
	limit->rlim_max = hard[0] == 'u' ? RLIM64_INFINITY : strtoull(hard, NULL, 10);
	return 0;
}

"""

EDITS = (
    ("criu/cr-dump.c", "static int dump_task_rlimits(", f"{_READ_LIMIT}static int dump_task_rlimits("),
    ("criu/cr-dump.c", "syscall(__NR_prlimit64, pid, res, NULL, &lim)", "read_limit(pid, res, &lim)"),
    # CRIU probes the kernel at every start unless /run is a tmpfs. We name a file for its findings, one for each boot.
    ("criu/kerndat.c", '"%s", KERNDAT_CACHE_FILE', '"%s", getenv("CRIU_KDAT") ?: KERNDAT_CACHE_FILE'),
    ("criu/kerndat.c", "s.f_type != TMPFS_MAGIC", '(s.f_type != TMPFS_MAGIC && !getenv("CRIU_KDAT"))'),
)
