# Makes an index, in the new directory $1, of only the entries on stdin and
# updates them from the tree. Prints the id of the result, then a pack of it.
mkdir "$1" 2>/dev/null || { chmod 700 "${1%/*}" && mkdir "$1"; }
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$GIT_OBJECT_DIRECTORY" GIT_OBJECT_DIRECTORY="$1" GIT_INDEX_FILE="$1/index"

git update-index -z --index-info
git add --update || {
	# A file that is not in the encoding which its attributes claim is kept as it is.
	cp -R "$GIT_DIR" "$1/git"
	mkdir "$1/git/info"
	echo '* !working-tree-encoding' >"$1/git/info/attributes"
	GIT_DIR="$1/git" git add --update
}
tree=$(git write-tree)
echo "$tree"
exec git pack-objects --quiet --revs --window=0 --stdout <<END
$tree
END
