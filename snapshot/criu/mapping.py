"""Edits a dump so that a restore maps its memory copy-on-write instead of reading it.

CRIU's file of a process's pages is kept as it is, and each long run of pages in it becomes a private mapping of that
file. A restored process's next dump holds only the pages that it wrote, and goes on mapping the older files.
"""

import mmap
import os
import re
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from gridfork.snapshot.criu import images
from gridfork.snapshot.criu.root import PAGES

_PAGE = mmap.PAGESIZE
_LONG_RUN_BYTES = 8 * _PAGE  # a shorter run is copied faster than it is mapped
# Past any of these, a process's pages are gathered into one new file, which keeps a long chain cheap.
_MOST_FILES, _MOST_PIECES, _MOST_STORED_PER_MAPPED = 16, 1500, 4

# From CRIU's image.h, pagemap.h and fdinfo.proto.
_REGULAR, _HEAP, _FILE_PRIVATE, _ANON_PRIVATE = 1, 1 << 5, 1 << 6, 1 << 9
_PRESENT, _REGULAR_FILE = 4, 1
_PLAIN_FLAGS = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_STACK | 0x4000  # MAP_NORESERVE
_WIPE_ON_FORK = 1 << 18

_JVM_LOW_END = 64 << 30  # compressed pointers keep the Java heap below this
_C_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|z|dl|rt|pthread|gcc_s|stdc\+\+|nss_\w+|resolv))\.so[.\d]*")


@dataclass(frozen=True)
class _Run:
    """Addresses whose contents lie at `offset` in a file."""

    start: int
    end: int
    offset: int

    @property
    def size(self) -> int:
        return self.end - self.start


class Files:
    """The dump's table of files."""

    def __init__(self, dump: Path) -> None:
        self._path = dump / "files.img"
        self._entries = images.read(self._path, "file_entry")
        self.names: dict[int, str] = {entry.id: entry.reg.name for entry in self._entries if entry.HasField("reg")}

    def holds_pages(self, vma: Any) -> bool:
        return bool(vma.status & _FILE_PRIVATE) and self.names.get(vma.shmid, "").startswith(f"/{PAGES}/")

    def add_pages(self, root_mount: int) -> int:
        number, name = int(max(entry.id for entry in self._entries)) + 1, f"/{PAGES}/{secrets.token_hex(8)}"
        owner = dict.fromkeys(("uid", "euid", "signum", "pid_type", "pid"), 0)
        details = {"id": number, "flags": os.O_RDONLY, "pos": 0, "fown": owner, "name": name, "mnt_id": root_mount}
        self._entries.append(images.new("file_entry", type=_REGULAR_FILE, id=number, reg=details))
        self.names[number] = name
        return number

    def save(self, dropped: set[int]) -> None:
        images.rewrite(self._path, (entry for entry in self._entries if entry.id not in dropped))


def convert(dump: Path, root: Path, root_mount: int, mappable: Mapping[int, str]) -> None:
    """Rewrite the images in `dump`, moving page files to `root`. `mappable` gives each process's rule by its id."""
    files = Files(dump)
    used: set[int] = set()
    for path in dump.glob("mm-*.img"):
        pid = int(path.stem.removeprefix("mm-"))
        (memory,) = images.read(path, "mm_entry")
        if eligible := _rule(mappable.get(pid, "none"), memory, files):
            _Process(dump / f"pagemap-{pid}.img", memory, files, root, root_mount).convert(eligible)
            images.rewrite(path, [memory])
        used |= {vma.shmid for vma in memory.vmas if files.holds_pages(vma)}
    files.save({number for number, name in files.names.items() if name.startswith(f"/{PAGES}/")} - used)
    for path in set((root / PAGES).iterdir()) - {root / files.names[number][1:] for number in used}:
        path.unlink()


def _rule(mappable: str, memory: Any, files: Files) -> Callable[[Any], bool] | None:
    """Which of a process's mappings may come from a file, or None if none may."""
    program = Path(files.names.get(memory.exe_file_id, ""))
    if mappable == "all":
        return lambda _: True
    if mappable != "jvm" or program.name != "java":
        return None
    # HotSpot and glibc never count on zeros after MADV_DONTNEED. A foreign library's allocator may.
    code = (vma for vma in memory.vmas if vma.prot & mmap.PROT_EXEC and vma.status & _FILE_PRIVATE)
    libraries = {Path(files.names.get(vma.shmid, "")) for vma in code if not files.holds_pages(vma)}
    if all(path.is_relative_to(program.parent.parent) or _C_LIBRARY.fullmatch(path.name) for path in libraries):
        return lambda _: True
    return lambda vma: bool(vma.end <= _JVM_LOW_END or vma.prot & mmap.PROT_EXEC or files.holds_pages(vma))


class _Process:
    def __init__(self, pagemap: Path, memory: Any, files: Files, root: Path, root_mount: int) -> None:
        self._pagemap, self._memory, self._files, self._root, self._root_mount = (
            pagemap,
            memory,
            files,
            root,
            root_mount,
        )

    def convert(self, eligible: Callable[[Any], bool]) -> None:
        head, *entries = images.read(self._pagemap, "pagemap_entry", head="pagemap_head")
        pages = self._pagemap.with_name(f"pages-{head.pages_id}.img")
        dumped = self._files.add_pages(self._root_mount)
        pages.rename(self._path(dumped))
        vmas, short = [], []
        for vma, runs in _runs_by_vma(self._memory.vmas, entries):
            position, may_map = vma.start, bool(runs) and _is_plain(vma) and eligible(vma)
            for run in runs:
                if may_map and run.size >= _LONG_RUN_BYTES:
                    vmas += [*_part(vma, position, run.start), _mapped(vma, run, dumped)]
                    position = run.end
                else:
                    short.append(run)
            vmas += _part(vma, position, vma.end)
        with self._path(dumped).open("rb") as source, pages.open("wb") as target:
            for run in short:
                _append(source, run.offset, run.size, target)
        images.rewrite(self._pagemap, [head, *map(_pagemap_entry, short)])
        if self._is_scattered(vmas):
            vmas = self._gather(vmas)
        self._memory.ClearField("vmas")
        self._memory.vmas.extend(vmas)

    def _path(self, number: int) -> Path:
        return self._root / self._files.names[number][1:]

    def _is_scattered(self, vmas: list[Any]) -> bool:
        pieces = [vma for vma in vmas if self._files.holds_pages(vma)]
        numbers = {vma.shmid for vma in pieces}
        stored = sum(self._path(number).stat().st_size for number in numbers)
        return len(numbers) > 1 and (
            len(numbers) > _MOST_FILES
            or len(pieces) > _MOST_PIECES
            or stored > _MOST_STORED_PER_MAPPED * sum(vma.end - vma.start for vma in pieces)
        )

    def _gather(self, vmas: list[Any]) -> list[Any]:
        """Copy the mapped pages to one file in the order of their addresses, which lets neighbours merge."""
        number, offset, merged = self._files.add_pages(self._root_mount), 0, list[Any]()
        with self._path(number).open("wb") as target:
            for vma in vmas:
                if self._files.holds_pages(vma):
                    with self._path(vma.shmid).open("rb") as source:
                        _append(source, vma.pgoff, vma.end - vma.start, target)
                    vma.shmid, vma.pgoff = number, offset
                    offset += vma.end - vma.start
                    if merged and merged[-1].end == vma.start and _kind(merged[-1]) == _kind(vma):
                        merged[-1].end = vma.end
                        continue
                merged.append(vma)
        return merged


def _runs_by_vma(vmas: Any, entries: list[Any]) -> Iterator[tuple[Any, list[_Run]]]:
    """Each mapping with its dumped pages. CRIU's own runs break at will, and cross from one mapping to the next."""
    pending, offset = deque[_Run](), 0
    for entry in entries:
        size = entry.nr_pages * _PAGE
        if pending and pending[-1].end == entry.vaddr:
            pending[-1] = replace(pending[-1], end=entry.vaddr + size)
        else:
            pending.append(_Run(entry.vaddr, entry.vaddr + size, offset))
        offset += size
    for vma in vmas:
        runs = []
        while pending and pending[0].start < vma.end:
            run = pending.popleft()
            if run.end > vma.end:
                pending.appendleft(_Run(vma.end, run.end, run.offset + vma.end - run.start))
                run = replace(run, end=vma.end)
            runs.append(run)
        yield vma, runs


def _is_plain(vma: Any) -> bool:
    """Private memory with no property that a file's mapping would lose, such as growing downwards."""
    return (
        vma.status & ~_HEAP in (_REGULAR | _ANON_PRIVATE, _REGULAR | _FILE_PRIVATE)
        and not vma.flags & ~_PLAIN_FLAGS
        and not vma.madv & _WIPE_ON_FORK
    )


def _kind(vma: Any) -> tuple[int, ...]:
    return vma.status, vma.shmid, vma.prot, vma.flags, vma.madv


def _part(vma: Any, start: int, end: int) -> list[Any]:
    if start == end:
        return []
    part = type(vma)()
    part.CopyFrom(vma)
    part.start, part.end = start, end
    if vma.status & _FILE_PRIVATE:
        part.pgoff += start - vma.start
    return [part]


def _mapped(vma: Any, run: _Run, file: int) -> Any:
    (part,) = _part(vma, run.start, run.end)
    part.status, part.flags = _REGULAR | _FILE_PRIVATE, vma.flags & ~mmap.MAP_ANONYMOUS
    part.shmid, part.pgoff, part.fdflags = file, run.offset, os.O_RDONLY
    return part


def _pagemap_entry(run: _Run) -> Any:
    count = run.size // _PAGE
    return images.new("pagemap_entry", vaddr=run.start, compat_nr_pages=count, nr_pages=count, flags=_PRESENT)


def _append(source: BinaryIO, offset: int, size: int, target: BinaryIO) -> None:
    while size:
        # Not copy_file_range, which portable builds of Python lack.
        copied = os.sendfile(target.fileno(), source.fileno(), offset, size)
        if not copied:
            raise OSError(f"{source.name} is shorter than what is mapped of it")
        offset, size = offset + copied, size - copied
