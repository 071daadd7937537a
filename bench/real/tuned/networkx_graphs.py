"""NetworkX finds central nodes, communities and paths in the graph of Django's imports."""

import re

import networkx
from inputs import PACKAGES, read, report, rounds

graph = networkx.Graph()
for path in sorted(PACKAGES.glob("django/[!c]*/**/*.py")):
    module = ".".join(path.relative_to(PACKAGES).with_suffix("").parts)
    for imported in re.findall(r"^from (django\S*) import", read(path), re.MULTILINE):
        graph.add_edge(module, imported, weight=len(imported))
for _ in rounds(7):
    report(networkx.betweenness_centrality(graph, k=100, seed=1))
    report([len(each) for each in networkx.community.louvain_communities(graph, seed=1)])
    report(sum(len(paths) for _, paths in networkx.all_pairs_dijkstra_path_length(graph)))
    report(networkx.clustering(graph))
    report(len(networkx.minimum_spanning_tree(graph).edges))
