"""Raises one dependency, and repairs what that breaks.

The instruction names it, as in `requests` or `react to 19`.
"""

from swarm import ASK, FINAL, discard, merge_threads, request, thread, verify

REPAIRS = 3

wanted: str = request["instructions"].strip() or request["title"]


def main() -> None:
    if not wanted:
        return ASK("Which dependency should be raised, and to which version?")
    raised = thread(
        f"Raise this dependency, to its latest release unless a version is named: {wanted}\n\n"
        "Use the package manager, so that the lock file follows. Raise others only where this "
        "one needs it, and change no code. If it is at that version already, change nothing. "
        "Name the old and the new version in the commit's subject."
    )
    if not raised.ok or not raised.files_changed:
        return FINAL(f"Nothing was raised.\n\n{raised}")
    merge_threads()
    title = raised.subject or f"Upgrade {wanted}"

    repaired: set[str] = set()
    for _ in range(REPAIRS):
        if (checked := verify()).ok:
            break
        repair = thread(
            f"Adapt the code to this change of a dependency: {title}\n\nKeep the new version "
            "and the code's behaviour. Read the dependency's source or changelog for what "
            "replaces what. Leave alone failures that the change did not cause.",
            context=checked,
        )
        if not repair.ok:
            discard(repair)
            continue
        if not repair.files_changed:
            break
        repaired.update(repair.files_changed)
        merge_threads()
    paths = ", ".join(f"`{path}`" for path in sorted(repaired))
    adapted = f"Adapted to it: {paths}." if paths else "No code was adapted."
    if again := ", ".join(f"`{path}`" for path in raised.files_changed if path in repaired):
        adapted += f"\n\n**Check the version:** a repair changed {again} again."
    return FINAL(f"{title}.\n\n{adapted}", title=title)


main()
