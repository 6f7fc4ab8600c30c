//! Packages whose folders are new or moved, and changes that reach a package from outside its folder.
