# Links ~/.cache and each build directory after $1 into the cache. The paths on stdin
# differ from the commit that those were built from: $1 is "sources" if all are edited
# Rust files, "others" if not, "drop" if that commit is unknown, and else "none".

# Some tools cache in ~/.cache, whatever XDG_CACHE_HOME says.
[ -e /home/swarm/.cache ] || ln -s /cache /home/swarm/.cache
# uv keeps the wheel of a local package although its sources have changed.
[ ! -d /cache/uv ] || rm -rf /cache/uv/sdists-*/path /cache/uv/sdists-*/editable

# Cargo goes by times, and a changed file may be older than what was built. Build
# scripts and macros also read files that it does not know of.
touch_paths() {
	xargs -0 -r sh -c 'for path; do [ ! -e "./$path" ] || printf "./%s\0" "$path"; done' existing |
		xargs -0 -r sh -c 'exec find "$@" -exec touch -c -h {} +' touch
}
tracked() { GIT_INDEX_FILE=.git/index git ls-files -z -- "$@"; }
case $1 in
drop) rm -rf /cache/build ;;
sources) { cat && tracked build.rs '*/build.rs'; } | touch_paths ;;
others) { cat && tracked '*.rs'; } | touch_paths ;;
esac

shift
for dir; do
	path=./$dir
	if [ -d "${path%/*}" ] && [ ! -e "./$dir" ]; then
		mkdir -p "/cache/build/$dir"
		ln -s "/cache/build/$dir" "./$dir"
		printf '/%s\n' "$dir" >>.git/info/exclude
	fi
done
