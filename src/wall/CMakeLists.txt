blastwall_library(wall blastwall_policy)
blastwall_embed(blastwall_wall plan/fetch_proxy.cjs)
