"""The tests of packaging/. `.ci/installations` runs them. By hand, from the folder packaging/:

DISPAT=<absolute path of a dispat> PATH=$(../.ci/install):$PATH python3 -m unittest
"""
