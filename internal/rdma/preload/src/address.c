/* Address handles, which only the library knows of. */
#include <endian.h>
#include <netinet/ip.h>

#include "library.h"

int peer_of(struct ibv_context *context, const struct ibv_ah_attr *attr, uint32_t *peer)
{
	if (attr->port_num != PORT || (attr->is_global && attr->grh.sgid_index >= GIDS))
		return EINVAL;
	if (!attr->is_global) {
		*peer = (context_of(context)->info.address & 0xffff0000) | attr->dlid;
		return attr->dlid ? 0 : explain(EINVAL, "the peer has no LID; address it by GID, as with -g 1");
	}
	*peer = be64toh(attr->grh.dgid.global.interface_id);
	union ibv_gid mapped = gid_of(*peer);
	if (memcmp(&mapped, &attr->grh.dgid, sizeof(mapped)))
		return explain(EINVAL, "the peer's GID is no IPv4 address; choose another GID index there");
	return 0;
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	uint32_t peer;
	uint8_t traffic_class = attr->is_global ? attr->grh.traffic_class : 0;
	int error = peer_of(pd->context, attr, &peer);

	if (!error && traffic_class >= 192)
		error = explain(EINVAL, "traffic classes from 192 up are kept for congestion notifications");
	if (error)
		return fail_with(error);
	struct address_handle *ah = malloc(sizeof(*ah));
	if (ah)
		*ah = (struct address_handle){{pd->context, pd}, peer, traffic_class};
	return (struct ibv_ah *)ah;
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
	free(ah);
	return 0;
}

int ibv_init_ah_from_wc(struct ibv_context *context, uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh,
			struct ibv_ah_attr *attr)
{
	struct iphdr ip;

	if (port != PORT || !(wc->wc_flags & IBV_WC_GRH))
		return as_minus_one(EINVAL);
	memcpy(&ip, (char *)(grh + 1) - sizeof(ip), sizeof(ip));
	*attr = (struct ibv_ah_attr){
		.grh = {.dgid = gid_of(be32toh(ip.saddr)), .hop_limit = ip.ttl, .traffic_class = ip.tos},
		.dlid = wc->slid,
		.is_global = 1,
		.port_num = port,
	};
	return as_minus_one(ip.version == 4 ? 0 : EINVAL);
}

struct ibv_ah *ibv_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh, uint8_t port)
{
	struct ibv_ah_attr attr;

	return ibv_init_ah_from_wc(pd->context, port, wc, grh, &attr) ? NULL : ibv_create_ah(pd, &attr);
}
