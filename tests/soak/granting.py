"""Kills of `allow`. A grant is wholly given or not at all, and none is given unrecorded."""

from world import require


def new_grant(world):
    """A folder, a host, and the options that grant both."""
    folder = world.root / world.new_name()
    folder.mkdir()
    (folder / "file").write_text("granted\n")
    host = f"{folder.name}.example"
    return folder, host, ("--read", str(folder), "--allow-host", host)


def is_given(world, folder, host, *options):
    read = world.run("exec", *options, "--", "cat", f"{folder}/file")
    reads, is_named = read.stdout == "granted\n", host in world.must("policy", "show", *options)
    require(reads == is_named, f"the host is {'' if is_named else 'not '}allowed, and the folder gives {read}")
    return reads


def to_run(world, killer):
    run = world.must("run", "start")
    world.must("exec", "--run", run, "-c", "sleep 600 >/dev/null 2>&1 &")
    folder, host, grant = new_grant(world)
    ran = killer.strike("allow", "--run", run, *grant)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    if not is_given(world, folder, host, "--run", run):
        require(ran.is_hit, f"an acknowledged grant is lost: {ran}")
        world.must("allow", "--run", run, *grant)
        require(is_given(world, folder, host, "--run", run), "it can't be repeated")
    require(host in world.must("audit", "--json", "--run", run), "a grant has no audit row")
    world.must("run", "end", run)


def to_project(world, killer):
    """Earlier grants stay, and the project's policy file stays whole."""
    earlier = new_grant(world)
    (world.ws / "blastwall.toml").unlink(missing_ok=True)
    world.must("allow", "--save", *earlier[2])
    folder, host, grant = new_grant(world)
    ran = killer.strike("allow", "--save", *grant)
    require(ran.is_hit or ran.returncode == 0, f"it failed: {ran}")
    # The file is written before it is trusted, so a kill between the two leaves it for the person to read.
    if ran.is_hit and "has changed since it was trusted" in world.run("policy", "show").stderr:
        world.must("trust")
    require(is_given(world, *earlier[:2]), "an earlier grant is lost")
    require(is_given(world, folder, host) or ran.is_hit, f"an acknowledged grant is lost: {ran}")
    world.must("allow", "--save", *grant)
    require(is_given(world, folder, host), "it can't be repeated")
