"""The rewrite of CRIU's images, on made-up address spaces: a restore must find the same memory after it."""

import mmap
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gridfork.snapshot.criu import images, mapping
from gridfork.snapshot.criu.root import PAGES

PAGE, SPACE = mmap.PAGESIZE, 120
FILE_PRIVATE, ANONYMOUS = 1 << 6, 1 | 1 << 9
spans = st.tuples(st.integers(0, SPACE - 1), st.integers(1, 40)).map(lambda each: range(each[0], sum(each)))
areas = st.lists(
    st.tuples(st.integers(1, 40), st.sampled_from([1, 3, 7]), st.sampled_from([0, 0, mmap.MAP_SHARED, 0x100, None])),
    min_size=1,
    max_size=6,
)


def blank(kind, **fields):
    """With a zero in every other field that CRIU requires."""
    message = images.new(kind, **fields)
    for name in message.FindInitializationErrors():
        setattr(message, name, 0)
    return message


def write(path, messages):
    path.write_bytes(bytes(8))
    images.rewrite(path, messages)


def lay_out(dump, areas):
    """An area is its pages, protection and further flags, such as growing down. Without flags it is a gap."""
    vmas, page = [], 0
    for size, prot, flags in areas:
        if flags is not None:
            place = {"start": page * PAGE, "end": (page + size) * PAGE, "prot": prot, "status": ANONYMOUS}
            vmas.append(blank("vma_entry", flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | flags, **place))
        page += size
    write(dump / "mm-1.img", [blank("mm_entry", vmas=vmas)])
    write(dump / "files.img", [blank("file_entry", type=1, id=1)])


def freeze(dump, dirty, breaks):
    """As CRIU would: the pages that the process holds itself, in runs that break at will."""
    runs = []
    for page in sorted(dirty):
        if runs and sum(runs[-1]) == page and page not in breaks:
            runs[-1][1] += 1
        else:
            runs.append([page, 1])
    entries = [blank("pagemap_entry", vaddr=page * PAGE, nr_pages=count) for page, count in runs]
    write(dump / "pagemap-1.img", [blank("pagemap_head", pages_id=1), *entries])
    (dump / "pages-1.img").write_bytes(b"".join(dirty[page] for page in sorted(dirty)))


def restore(dump, root):
    """Each page's protection, flags and content, and the pages that the process holds itself."""
    (memory,), names, pages = images.read(dump / "mm-1.img", "mm_entry"), mapping.Files(dump).names, {}
    for vma in memory.vmas:
        mapped = vma.status & FILE_PRIVATE
        data = (root / names[vma.shmid][1:]).read_bytes()[vma.pgoff :] if mapped else bytes(vma.end - vma.start)
        for index, page in enumerate(range(vma.start // PAGE, vma.end // PAGE)):
            assert page not in pages
            pages[page] = [vma.prot, vma.flags & ~mmap.MAP_ANONYMOUS, data[index * PAGE : (index + 1) * PAGE]]
    _, *entries = images.read(dump / "pagemap-1.img", "pagemap_entry", head="pagemap_head")
    with (dump / "pages-1.img").open("rb") as file:
        own = {each.vaddr // PAGE + index: file.read(PAGE) for each in entries for index in range(each.nr_pages)}
    for page, content in own.items():
        pages[page][2] = content
    return pages, own


@pytest.mark.parametrize("most_files", [1, 16])
@settings(max_examples=60)
@given(areas, st.lists(st.lists(spans, max_size=4), min_size=1, max_size=5), st.sets(st.integers(0, SPACE)))
def test_memory_is_the_same_after_each_rewrite_in_a_chain_of_branches(criu, most_files, areas, writes, breaks):
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        patch.setattr(mapping, "_MOST_FILES", most_files)
        dump = root = Path(name)
        (root / PAGES).mkdir()
        lay_out(dump, areas)
        freeze(dump, {}, breaks)
        for generation, written in enumerate(writes):
            pages, own = restore(dump, root)
            own |= {
                page: bytes([generation + 1, page]) * (PAGE // 2) for span in written for page in span if page in pages
            }
            freeze(dump, own, breaks)
            before, _ = restore(dump, root)
            mapping.convert(dump, root, 1, {1: "all"})
            after, copied = restore(dump, root)
            assert after == before
            # Only plain memory may be mapped, and no long run of it is left to be copied.
            special = {page for page in own if before[page][1] != mmap.MAP_PRIVATE}
            assert special <= copied.keys()
            (memory,) = images.read(dump / "mm-1.img", "mm_entry")
            for vma in (each for each in memory.vmas if not each.status & FILE_PRIVATE):
                marks = "".join(
                    ".x"[page in copied.keys() - special] for page in range(vma.start // PAGE, vma.end // PAGE)
                )
                assert "x" * 8 not in marks
