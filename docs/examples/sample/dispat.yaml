# Three packages: the site uses the client, and the client uses the schema.
spaces:
  packages:
    path: packages
    flow:
      build: build
      publish: publish

dependencies:
  client: schema
  site: client

# Real scripts would call cargo, npm or docker. Here the registry is a folder.
scripts:
  build: mkdir -p dist && cp *.txt dist && echo "built $DISPAT_PACKAGE $DISPAT_NEW_VERSION"
  publish: cp -R dist "$REGISTRY/$DISPAT_PACKAGE-$DISPAT_NEW_VERSION"

commit:
  enabled: true
  push: true
